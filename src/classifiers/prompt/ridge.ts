// Ridge regression from a few rows to their classes, in its dual form. A class's name, read as a text, is one more row.
// The shares of a row's views are those under which the labels are likeliest, as in "Gaussian Processes for Machine
// Learning", Rasmussen and Williams.
import { CholeskyDecomposition, Matrix } from 'ml-matrix';
import { VIEWS } from '../../encoders/prompted.js';
import { range } from '../../support/arrays.js';

/** The text with all the blanks, with the first, with the others, and alone. A finer grid gained nothing. */
const VIEW_SHARES = [
  [1 / 4, 1 / 4, 2 / 4],
  [1 / 4, 3 / 4, 0],
  [1 / 5, 0, 4 / 5],
  [1, 0, 0],
];
/** The variance of a target's noise, where a row's squared length is 1. A name is trusted more than a row. */
const [ROW_NOISE, NAME_NOISE] = [0.7, 0.3];
/** This many rows are enough to choose the shares. */
const MOST_ROWS_TO_CHOOSE = 256;

/** Scores are `rows · kernel + bias`, and aim at 1 for a row's class and 0 for any other. */
export interface Linear {
  kernel: Matrix;
  bias: number[];
}

interface Choice {
  shares: number[];
  usesNames: boolean;
}

export const scoresOf = (rows: Matrix, { kernel, bias }: Linear): Matrix => rows.mmul(kernel).addRowVector(bias);

export const pickRows = (matrix: Matrix, rows: number[]): Matrix => matrix.selection(rows, range(matrix.columns));

export function stackRows(above: Matrix, below: Matrix): Matrix {
  return new Matrix([...above.to2DArray(), ...below.to2DArray()]);
}

function viewsOf(rows: Matrix): Matrix[] {
  const width = rows.columns / VIEWS;
  return range(VIEWS).map((view) => rows.subMatrix(0, rows.rows - 1, view * width, (view + 1) * width - 1));
}

/** One value for each view -> one for each of its columns. */
function perColumn(values: number[], { columns }: Matrix): number[] {
  return values.flatMap((value) => Array(columns / VIEWS).fill(value));
}

export interface Standardised {
  /** Centred, and each view scaled to a mean squared length of 1. */
  rows: Matrix;
  mean: number[];
  scales: number[];
}

/** The mean and the lengths are those of `usual`. */
export function standardise(given: Matrix, usual = given): Standardised {
  const mean = usual.mean('column');
  const views = viewsOf(usual.clone().subRowVector(mean));
  const scales = perColumn(
    views.map((view) => Math.sqrt(usual.rows) / (view.norm() || 1)),
    usual,
  );
  return { rows: given.clone().subRowVector(mean).mulRowVector(scales), mean, scales };
}

/** From a kernel that reads standardised rows to one that reads them as they come. */
export function onRawRows({ kernel, bias }: Linear, { mean, scales }: Standardised): Linear {
  const raw = kernel.clone().mulColumnVector(scales);
  return { kernel: raw, bias: Matrix.rowVector(mean).mmul(raw).neg().addRowVector(bias).getRow(0) };
}

/** Names lie far from texts, so only the way in which each differs from the other names is kept, at length 1 in each view. */
function directionsOf(names: Matrix): Matrix {
  const centred = names.clone().subRowVector(names.mean('column'));
  for (const row of range(names.rows)) {
    const own = centred.getRowVector(row);
    const lengths = viewsOf(own).map((view) => view.norm() || 1);
    centred.setRow(row, own.divRowVector(perColumn(lengths, own)));
  }
  return centred;
}

const nameTargets = (classes: number): Matrix => Matrix.eye(classes).sub(1 / classes);

/** The first `names` rows of the Gram matrix are names. It is changed in place. */
function factorise(gram: Matrix, names: number): CholeskyDecomposition {
  for (const at of range(gram.rows)) gram.set(at, at, gram.get(at, at) + (at < names ? NAME_NOISE : ROW_NOISE));
  return new CholeskyDecomposition(gram);
}

/** The log likelihood of the rows' targets given the names', at its best scale and up to constants. */
function evidenceOf(gram: Matrix, targets: Matrix, names: number): number {
  const factor = factorise(gram, names);
  const lower = factor.lowerTriangularMatrix;
  const whitened = lower.transposeMultiply(factor.solve(targets));
  const rows = range(gram.rows).slice(names);
  const logDeterminant = rows.reduce((sum, at) => sum + Math.log(lower.get(at, at)), 0);
  return -rows.length * Math.log(pickRows(whitened, rows).norm()) - logDeterminant;
}

/** `rows` and `targets` start with those of the names. Names that the labels contradict, such as codes, are left out. */
function choose(rows: Matrix, targets: Matrix, needsNames: boolean): Choice {
  const classes = targets.columns;
  const sample = range(Math.min(rows.rows, classes + MOST_ROWS_TO_CHOOSE));
  const grams = viewsOf(pickRows(rows, sample)).map((view) => view.mmulByTranspose());
  const choices = VIEW_SHARES.flatMap((shares) => {
    const gram = grams.map((own, view) => Matrix.mul(own, shares[view])).reduce((sum, own) => sum.add(own));
    return (needsNames ? [true] : [true, false]).map((usesNames) => {
      const used = sample.slice(usesNames ? 0 : classes);
      const evidence = evidenceOf(gram.selection(used, used), pickRows(targets, used), usesNames ? classes : 0);
      return { shares, usesNames, evidence };
    });
  });
  return choices.reduce((best, choice) => (choice.evidence > best.evidence ? choice : best));
}

function solve(rows: Matrix, targets: Matrix, { shares, usesNames }: Choice): Matrix {
  const classes = targets.columns;
  const used = range(rows.rows).slice(usesNames ? 0 : classes);
  const [own, columnShares] = [pickRows(rows, used), perColumn(shares, rows)];
  const dual = factorise(own.mmulByTranspose(columnShares), usesNames ? classes : 0).solve(pickRows(targets, used));
  return own.transposeMultiply(dual).mulColumnVector(columnShares);
}

/**
 * `targets` are 0 or 1, [N, C], and `names` has a row for each class. The rows must be in no order of class. If a class has
 * none, they do not show what is usual: any unlabelled `texts` do that instead, and the class starts with an even share.
 */
export function fitRidge(rows: Matrix, targets: Matrix, names: Matrix, texts?: Matrix): Linear {
  const shares = targets.mean('column');
  const unseen = shares.filter((share) => share === 0).length / shares.length;
  const standardised = standardise(rows, unseen > 0 && texts?.rows ? texts : rows);
  const bias = shares.map((share) => (1 - unseen) * share || 1 / shares.length);
  const allRows = stackRows(directionsOf(names), standardised.rows);
  const allTargets = stackRows(nameTargets(names.rows), targets.clone().subRowVector(bias));
  const choice = choose(allRows, allTargets, unseen > 0);
  return onRawRows({ kernel: solve(allRows, allTargets, choice), bias }, standardised);
}

/** With no labels to choose by, a view counts as far as the texts vary in the directions in which the names differ. */
export function fitNames(texts: Matrix, names: Matrix): Linear {
  const standardised = standardise(texts);
  const differences = viewsOf(names.clone().subRowVector(names.mean('column')).mulRowVector(standardised.scales));
  const spreads = viewsOf(standardised.rows).map((view, at) => view.mmul(differences[at].transpose()).norm() ** 4);
  const total = spreads.reduce((a, b) => a + b) || 1;
  const choice = { shares: spreads.map((spread) => spread / total), usesNames: true };
  const kernel = solve(directionsOf(names), nameTargets(names.rows), choice);
  return onRawRows({ kernel, bias: Array(names.rows).fill(1 / names.rows) }, standardised);
}
