// The Shapley values of a game that is cheap to play: each player's mean gain over all the orders in which they can join.
import { range } from '../../support/arrays.js';
import { randomStream } from '../../support/random.js';
import type { Coalition } from './surrogate.js';

/** For a coalition: a function to its worth with one player put in (1), taken out (-1) or neither (0). */
export type Game = (coalition: Coalition) => (player: number, change: number) => number;

/** A coalition, and how much the gain of each player inside it and outside it counts. */
type Context = [coalition: Coalition, inside: number, outside: number];

export function allCoalitions(size: number): Coalition[] {
  return range(2 ** size).map((bits) => range(size).filter((player) => bits & (1 << player)));
}

function* allContexts(size: number): Generator<Context> {
  // The share of the orders in which just a given set of this many others comes before a player.
  const shares = [1 / size];
  for (let before = 1; before < size; before++) shares.push((shares[before - 1] * before) / (size - before));
  for (const coalition of allCoalitions(size)) yield [coalition, 0, shares[coalition.length] ?? 0];
}

/**
 * A Shapley value is the integral over q of the gain among players who are each present with probability q
 * ("Multilinear Extensions of Games", Owen). A classifier makes up its mind on the first few words, so q = u² puts most
 * samples there. Each sample gives every player's gain, so that all are compared in the same company.
 */
function* sampledContexts(size: number, samples: number): Generator<Context> {
  const random = randomStream(0, 'Shapley contexts');
  const players = range(size);
  for (let sample = 0; sample < samples; sample++) {
    const u = (sample + 0.5) / samples;
    yield [players.filter(() => random() < u * u), (2 * u) / samples, (2 * u) / samples];
  }
}

/** Exact if there are at most `samples` coalitions. They add up to the worth of all, less the worth of none. */
export function shapleyValues(size: number, game: Game, samples: number): number[] {
  const values: number[] = Array(size).fill(0);
  for (const [coalition, inside, outside] of 2 ** size <= samples
    ? allContexts(size)
    : sampledContexts(size, samples)) {
    const worth = game(coalition);
    const own = worth(0, 0);
    for (let player = 0, next = 0; player < size; player++) {
      if (coalition[next] !== player) values[player] += outside * (worth(player, 1) - own);
      else {
        next += 1;
        if (inside > 0) values[player] += inside * (own - worth(player, -1));
      }
    }
  }
  // Sampling leaves the sum a little off. A player who never gains takes no part of the correction.
  const error = values.reduce((sum, value) => sum - value, game(range(size))(0, 0) - game([])(0, 0));
  const total = values.reduce((sum, value) => sum + Math.abs(value), 0);
  return values.map((value) => value + (total && (error * Math.abs(value)) / total));
}
