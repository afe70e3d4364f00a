import type { HostTensors } from '../../engine/engine.js';
import type { Weights } from '../../support/arrays.js';
import { UserError } from '../../support/errors.js';
import type { Reporter } from '../../support/reporter.js';
import type { EncoderConfig, EncoderSource } from '../definition.js';
import type { Context, Encoder } from '../encoder.js';
import {
  type FrozenModel,
  fittingTokenizer,
  locatePretrained,
  openFrozen,
  type PretrainedState,
} from '../frozen-encoder.js';
import type { BertSettings } from './definition.js';
import { FrozenBert } from './frozen.js';
import { readBertHead, readBertShape } from './pretrained.js';
import type { Tokenizer } from './tokenizer.js';
import { TunedBert, type TunedLayers, withoutAdapters } from './tuned.js';

function checkAtMost(key: string, value: number, most: number, what: string): void {
  if (value > most) throw new UserError(`encoder.${key} is ${value}, but ${what} ${most}. Lower it.`);
}

/** The frozen part of a BERT, and where the trained layers above it are, if it has any. */
export async function findBert(
  settings: BertSettings,
  reporter: Reporter,
  saved?: PretrainedState,
): Promise<FrozenModel & { tuned?: TunedLayers }> {
  const { model, precision } = settings;
  const { folder, state } = await locatePretrained(settings, reporter, saved);
  const full = await readBertShape(folder);
  const layers = settings.layers ?? full.layers;
  const trained = settings.trainLayers === 'all' ? layers : settings.trainLayers;
  checkAtMost('layers', layers, full.layers, `${model} has`);
  checkAtMost('trainLayers', trained, layers, settings.layers ? 'encoder.layers is' : `${model} has`);
  if (settings.trainWordTable && trained < layers) {
    throw new UserError(
      `encoder.trainWordTable needs every layer to train, and encoder.trainLayers is ${trained} of ${layers}. ` +
        'Set encoder.trainLayers to all, or encoder.trainWordTable to false.',
    );
  }
  if (settings.adapterRank && (trained === 0 || settings.trainWordTable)) {
    throw new UserError(
      trained === 0
        ? 'encoder.adapterRank puts adapters on the layers of encoder.trainLayers, which is 0. Raise that, or remove the rank.'
        : 'encoder.adapterRank trains no table. Leave encoder.trainWordTable off, or remove the rank.',
    );
  }
  const shape = { ...full, layers: layers - trained };
  const cachedIn = (products: string): Pick<FrozenModel, 'label' | 'identity'> => ({
    label: `${model} (${shape.layers} layer${shape.layers === 1 ? '' : 's'}, ${products})`,
    identity: { weights: state.weightsSha256, shape, precision: products },
  });
  return {
    ...cachedIn(precision),
    inBf16: cachedIn('bf16'),
    // A run that starts from a trained model may train more layers than that did.
    setup: { weights: state.weightsSha256, shape: { ...full, layers }, precision },
    isOnlyTable: trained === layers,
    width: shape.width,
    state,
    tokenizer: await fittingTokenizer(settings, folder, shape),
    load: (engine) => FrozenBert.load(folder, shape, precision, engine, settings.maxTokens),
    ...(trained > 0 && { tuned: { folder, shape: { ...full, layers }, first: shape.layers } }),
  };
}

/** Refuses a tokenizer that puts no token of its own first, since nothing would then stand for the whole text. */
export async function pretrainedPooler(
  settings: BertSettings,
  reporter: Reporter,
  state: PretrainedState,
): Promise<Weights | undefined> {
  const { folder } = await locatePretrained(settings, reporter, state);
  const { describeTokenizer } = await import('./tokenizer-files.js');
  if ((await describeTokenizer(folder)).opening.length === 0) {
    throw new UserError(
      `The tokenizer of ${settings.model} puts no token such as [CLS] before a text, and this model.type reads only ` +
        'that one. Choose another model.type or encoder.model.',
    );
  }
  return (await readBertHead(folder, await readBertShape(folder))).pooler;
}

export async function countBertLayers(settings: BertSettings, reporter: Reporter): Promise<number> {
  return settings.layers ?? (await readBertShape((await locatePretrained(settings, reporter)).folder)).layers;
}

export async function mergeBert(
  settings: BertSettings,
  reporter: Reporter,
  { state, trained, isRounded }: { state: PretrainedState; trained: Weights; isRounded: boolean },
): Promise<HostTensors> {
  const { tuned } = await findBert(settings, reporter, state);
  return withoutAdapters(tuned as TunedLayers, settings, trained, isRounded ? 'cpu' : undefined);
}

export async function openBert(
  config: EncoderConfig<BertSettings>,
  source: EncoderSource,
  context: Context,
): Promise<Encoder> {
  const { frozen, model } = await openFrozen(findBert, config, source, context);
  const encoder: Encoder = model.tuned ? new TunedBert(frozen, model.tuned, config.encoder, context.engine) : frozen;
  encoder.graph = async (...given) =>
    (await import('./graph.js')).bertGraph(...given, config, frozen.tokenizer as Tokenizer);
  return encoder;
}
