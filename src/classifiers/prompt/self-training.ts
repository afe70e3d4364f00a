// Self-training: the unlabelled texts that a first model is surest of become labelled rows, in rounds. It works in the
// texts' few leading directions, where a model cannot simply memorise its own guesses.
import { CholeskyDecomposition, Matrix, QrDecomposition } from 'ml-matrix';
import { VIEWS } from '../../encoders/prompted.js';
import { range } from '../../support/arrays.js';
import { randomStream } from '../../support/random.js';
import { type Linear, onRawRows, pickRows, scoresOf, stackRows, standardise } from './ridge.js';

/** The share of the unlabelled texts that each round takes. */
const ROUNDS = [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.8, 0.8, 0.8];
/** How far a class's quota is an even part of the texts, and not its own count. Even quotas revive a starved class. */
const EVENNESS = 0.5;
const [FEWEST_DIRECTIONS, DIRECTIONS_PER_CLASS, MOST_DIRECTIONS] = [64, 2, 256];
const POWER_ITERATIONS = 2;
/** The weight of the first model beside the self-trained one. It grows with the labels, until they need no help. */
const [FIRST_WEIGHT, FIRST_WEIGHT_PER_ROW_OF_A_CLASS] = [0.3, 0.1];

/** A basis, [D, K], as in "Finding Structure with Randomness", Halko, Martinsson and Tropp. */
function leadingDirections(rows: Matrix, count: number, seed: number): Matrix {
  const random = randomStream(seed, 'leading directions');
  let basis = Matrix.random(rows.columns, count, { random }).sub(0.5);
  for (const _ of range(POWER_ITERATIONS)) {
    basis = new QrDecomposition(rows.transposeMultiply(rows.mmul(basis))).orthogonalMatrix;
  }
  return basis;
}

/** Of each class, the rows where it leads by most. */
function surest(scores: Matrix, share: number): { rows: number[]; targets: Matrix } {
  const claims = range(scores.columns).map((): { row: number; lead: number }[] => []);
  for (const row of range(scores.rows)) {
    const [, best] = scores.maxRowIndex(row);
    const others = scores.getRow(row).filter((_, at) => at !== best);
    claims[best].push({ row, lead: scores.get(row, best) - Math.max(...others) });
  }
  const taken = claims.flatMap((own, label) => {
    const quota = Math.ceil(share * ((EVENNESS * scores.rows) / scores.columns + (1 - EVENNESS) * own.length));
    const kept = own.sort((a, b) => b.lead - a.lead).slice(0, quota);
    return kept.map(({ row }) => ({ row, label }));
  });
  const targets = new Matrix(taken.length, scores.columns);
  for (const [at, { label }] of taken.entries()) targets.set(at, label, 1);
  return { rows: taken.map(({ row }) => row), targets };
}

const spreadOf = (scores: Matrix): number => scores.standardDeviation() || 1;

/** Improves a first model. `known` are the indices of the labelled rows that it may learn from, with their targets. */
export type SelfTrainer = (first: Linear, known: number[], targets: Matrix) => Linear;

/** No label has a part in the directions, so every fold of a cross-validation can share them. */
export function selfTrainer(labelled: Matrix, unlabelled: Matrix, classes: number, seed: number): SelfTrainer {
  const standardised = standardise(stackRows(labelled, unlabelled));
  const wanted = Math.min(Math.max(FEWEST_DIRECTIONS, DIRECTIONS_PER_CLASS * classes), MOST_DIRECTIONS);
  const basis = leadingDirections(standardised.rows, Math.min(wanted, unlabelled.columns), seed).div(Math.sqrt(VIEWS));
  const projected = standardised.rows.mmul(basis).addColumn(Array(standardised.rows.rows).fill(1)); // [N + U, K + 1]
  const ofUnlabelled = pickRows(projected, range(projected.rows).slice(labelled.rows));

  return (first, known, knownTargets) => {
    const firstScores = scoresOf(unlabelled, first);
    const firstWeight = FIRST_WEIGHT + (FIRST_WEIGHT_PER_ROW_OF_A_CLASS * known.length) / classes;
    let [scores, weights, firstFactor] = [firstScores, new Matrix(0, 0), 0];
    for (const share of ROUNDS) {
      const { rows, targets } = surest(scores, share);
      const inputs = pickRows(projected, [...known, ...rows.map((row) => labelled.rows + row)]);
      const factor = new CholeskyDecomposition(inputs.gram().add(Matrix.eye(inputs.columns)));
      weights = factor.solve(inputs.transposeMultiply(stackRows(knownTargets, targets)));
      const own = ofUnlabelled.mmul(weights);
      firstFactor = (firstWeight * spreadOf(own)) / spreadOf(firstScores);
      scores = own.add(Matrix.mul(firstScores, firstFactor));
    }
    const bias = weights.getRow(basis.columns);
    const learnt = onRawRows({ kernel: basis.mmul(weights.removeRow(basis.columns)), bias }, standardised);
    return {
      kernel: learnt.kernel.add(Matrix.mul(first.kernel, firstFactor)).div(1 + firstWeight),
      bias: learnt.bias.map((own, at) => (own + firstFactor * first.bias[at]) / (1 + firstWeight)),
    };
  };
}
