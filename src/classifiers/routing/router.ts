// What `--max-error` needs of a trained model: how unfamiliar a text is, and from which confidence to answer.
import { isEmpty } from '../../data/pairs.js';
import { ROUTING, ROUTING_WEIGHTS, readJson } from '../../storage/checkpoint-files.js';
import { decodeSafetensors, encodeSafetensors } from '../../storage/safetensors.js';
import type { HostTensor } from '../../support/arrays.js';
import type { Bound } from '../../tasks/evaluation/error-bound.js';
import { logit } from '../../tasks/thresholds.js';
import { distanceFinder, type Gaussian } from './mahalanobis.js';
import type { Promises } from './promises.js';
import { rarityOf } from './rarity.js';

/** A text is unfamiliar if it is stranger than this share of the held-out rows. */
export const FAMILIAR_SHARE = 0.97;

/** What the training texts were like. Only a model with an encoder has a Gaussian. */
export type Reference = { rarity: HostTensor } & Partial<Gaussian>;

export interface Measure {
  /** The model's probability that its whole answer is right. */
  confidence: number;
  /** From 0 to 1: the share of held-out texts that are more like the training texts than this one is. */
  unfamiliarity: number;
}

/** How a text's signs of strangeness become one measure. */
export interface Scale {
  /** For each sign, the inverse of its deviation over the held-out rows. */
  weights: number[];
  /** Of the held-out rows' weighted sums, from the 0th to the 100th. */
  percentiles: number[];
}

/** routing.json */
export interface RoutingState extends Promises, Scale {
  /** For each label, the share of the held-out rows that the model gave it. */
  labelShares: number[];
  /** For a program that has only the probabilities: the bounds with no row set aside as unfamiliar. */
  unfilteredBounds: Bound[];
}

/** Gives a function from a text, and its vector if it has one, to its distances from the training texts. */
export function distancesFrom({
  rarity,
  means,
  directions,
}: Reference): (text: string, vector?: Float32Array) => number[] {
  const distanceOf = means && directions && distanceFinder({ means, directions });
  return (text, vector) => [rarityOf(text, rarity.data), ...(distanceOf && vector ? [distanceOf(vector)] : [])];
}

export const signsOf = (confidence: number, distances: number[]): number[] => [-logit(confidence), ...distances];

export const weightedSum = (signs: number[], weights: number[]): number =>
  signs.reduce((sum, sign, at) => sum + sign * weights[at], 0);

export function measureOf(confidence: number, distances: number[], { weights, percentiles }: Scale): Measure {
  const sum = weightedSum(signsOf(confidence, distances), weights);
  const above = percentiles.findIndex((percentile) => percentile >= sum);
  if (above <= 0) return { confidence, unfamiliarity: above === 0 ? 0 : 1 };
  const [low, high] = [percentiles[above - 1], percentiles[above]];
  return { confidence, unfamiliarity: (above - (high - sum) / (high - low)) / (percentiles.length - 1) };
}

export const isUnfamiliar = ({ unfamiliarity }: Measure): boolean => unfamiliarity > FAMILIAR_SHARE;

export class Router {
  private readonly distancesOf: ReturnType<typeof distancesFrom>;

  constructor(
    readonly state: RoutingState,
    private readonly reference: Reference,
  ) {
    this.distancesOf = distancesFrom(reference);
  }

  /** Undefined for a checkpoint that has none. */
  static load(files: Record<string, Uint8Array>): Router | undefined {
    if (!(ROUTING in files)) return undefined;
    const reference: Partial<Reference> = decodeSafetensors(files[ROUTING_WEIGHTS], ROUTING_WEIGHTS);
    return new Router(readJson(files, ROUTING), reference as Reference);
  }

  files(): Record<string, string | Uint8Array> {
    return { [ROUTING]: JSON.stringify(this.state), [ROUTING_WEIGHTS]: encodeSafetensors(this.reference) };
  }

  measure(text: string, confidence: number, vector?: Float32Array): Measure {
    if (isEmpty(text)) return { confidence, unfamiliarity: 1 };
    return measureOf(confidence, this.distancesOf(text, vector), this.state);
  }
}
