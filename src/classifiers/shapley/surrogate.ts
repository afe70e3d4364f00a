// A cheap stand-in for a model's logits on any subset of one text's words. It starts from what the model makes of each
// word alone, and a Gaussian process bends it through every larger subset that the model has been asked about.
// C is the number of classes, and K that of those subsets.

/** The indices of some of a text's words, in ascending order. */
export type Coalition = number[];

export interface Player {
  /** Its index among the text's words. */
  index: number;
  /** In characters. */
  length: number;
  /** The model's logits on this word alone. */
  alone: Float64Array;
}

/** A word that says nothing alone, such as a negation, keeps this share of the mean strength, so that it can matter among others. */
const LEAST_STRENGTH = 0.1;
/** Keeps the kernel's matrix regular. */
const JITTER = 1e-9;

/** All that the surrogate needs to know of a coalition. Adding or removing a word costs O(C + K). */
interface Totals {
  count: number;
  mass: number;
  /** [C] */
  evidence: Float64Array;
  /** [K]: the mass that it has in common with each observed coalition. */
  overlaps: Float64Array;
}

interface Observation {
  coalition: Coalition;
  logits: Float64Array;
  /** 1 for each of the text's words that is in it. */
  isMember: Uint8Array;
  count: number;
  mass: number;
}

function distance(a: Float64Array, b: Float64Array): number {
  return Math.sqrt(a.reduce((sum, value, at) => sum + (value - b[at]) ** 2, 0));
}

/** Matérn ½ on the cosine of two coalitions. It is zero for a single word, whose logits are known. */
function kernel(count: number, mass: number, overlap: number, other: Observation): number {
  const cosine = overlap / Math.sqrt(mass * other.mass);
  return (1 - 1 / count) * (1 - 1 / other.count) * Math.exp(-Math.sqrt(Math.max(0, 1 - cosine)));
}

/** Gauss-Jordan elimination on [A | B], where A is positive definite. Gives the rows of A⁻¹B. */
function solve(rows: Float64Array[]): Float64Array[] {
  for (const [at, pivot] of rows.entries()) {
    for (const row of rows) {
      const factor = row === pivot ? 0 : row[at] / pivot[at];
      for (let column = at; column < row.length; column++) row[column] -= factor * pivot[column];
    }
  }
  return rows.map((row, at) => row.slice(rows.length).map((value) => value / row[at]));
}

export class Surrogate {
  /** For each of the text's words: how much of a coalition it takes up, which is 0 if the model does not read it. */
  private readonly masses: Float64Array;
  /** For each word that is read, [C]: how far it moves the logits alone, times the root of its mass. */
  private readonly evidence: Float64Array[] = [];
  /**
   * A coalition's evidence is divided by the root of its mass, as TF-IDF is, and multiplied by its count of words to this
   * power. That is -½ for a model that averages and ½ for one that adds, and the logits on the whole text decide it.
   */
  private readonly growth: number = 0;
  private readonly observations: Observation[] = [];
  /** [K, C] */
  private coefficients: Float64Array[] = [];

  /** `empty` and `whole` are the model's logits on none and on all of the `size` words. It reads only the `players`. */
  constructor(
    private readonly size: number,
    players: Player[],
    private readonly empty: Float64Array,
    whole: Float64Array,
  ) {
    const strengths = players.map(({ alone }) => distance(alone, empty));
    const least = LEAST_STRENGTH * (strengths.reduce((sum, one) => sum + one, 0) / players.length) || 1;
    this.masses = new Float64Array(size);
    for (const [at, { index, length, alone }] of players.entries()) {
      this.masses[index] = length * (strengths[at] + least);
      this.evidence[index] = alone.map((logit, label) => Math.sqrt(this.masses[index]) * (logit - empty[label]));
    }
    if (players.length < 2) return;
    const all = players.map(({ index }) => index);
    const growth = Math.log(distance(whole, empty) / distance(this.logits(all), empty)) / Math.log(all.length);
    this.growth = Math.min(Math.max(growth || 0, -0.5), 0.5);
  }

  /** From now on, it gives these logits for the coalitions. */
  observe(coalitions: Coalition[], answers: Float64Array[]): void {
    const known = new Set(this.observations.map(({ coalition }) => `${coalition}`));
    for (const [at, given] of coalitions.entries()) {
      const coalition = given.filter((index) => this.masses[index] > 0);
      if (coalition.length < 2 || known.has(`${coalition}`)) continue;
      known.add(`${coalition}`);
      const isMember = new Uint8Array(this.size);
      for (const index of coalition) isMember[index] = 1;
      const { count, mass } = this.totalsOf(coalition);
      this.observations.push({ coalition, logits: answers[at], isMember, count, mass });
    }
    this.coefficients = []; // `logits` now gives the prior mean.
    const rows = this.observations.map((one, row) => {
      const { overlaps } = this.totalsOf(one.coalition);
      const covariances = this.observations.map(
        (other, at) => kernel(one.count, one.mass, overlaps[at], other) + (at === row ? JITTER : 0),
      );
      const residuals = this.logits(one.coalition).map((prior, label) => one.logits[label] - prior);
      return Float64Array.from([...covariances, ...residuals]);
    });
    this.coefficients = solve(rows);
  }

  /** Gives a function that adds to `sum` the logits of the coalition with one word put in (1), taken out (-1) or neither (0). */
  around(coalition: Coalition): (sum: Float64Array, index: number, change: number) => void {
    const { empty, growth, observations, coefficients } = this;
    const totals = this.totalsOf(coalition);
    return (sum, index, given) => {
      const change = this.masses[index] > 0 ? given : 0;
      const count = totals.count + change;
      const moved = change && change * this.masses[index];
      const mass = totals.mass + moved;
      const scale = count && count ** growth / Math.sqrt(mass);
      const own = this.evidence[index] ?? empty;
      for (let label = 0; label < sum.length; label++) {
        sum[label] += empty[label] + scale * (totals.evidence[label] + change * own[label]);
      }
      for (let at = 0; count > 1 && at < coefficients.length; at++) {
        const other = observations[at];
        const covariance = kernel(count, mass, totals.overlaps[at] + moved * other.isMember[index], other);
        for (let label = 0; label < sum.length; label++) sum[label] += covariance * coefficients[at][label];
      }
    };
  }

  private logits(coalition: Coalition): Float64Array {
    const logits = new Float64Array(this.empty.length);
    this.around(coalition)(logits, 0, 0);
    return logits;
  }

  private totalsOf(coalition: Coalition): Totals {
    const { masses, observations } = this;
    const [evidence, overlaps] = [new Float64Array(this.empty.length), new Float64Array(observations.length)];
    let [count, mass] = [0, 0];
    for (const index of coalition) {
      if (masses[index] === 0) continue;
      count += 1;
      mass += masses[index];
      for (let label = 0; label < evidence.length; label++) evidence[label] += this.evidence[index][label];
      for (let at = 0; at < overlaps.length; at++) overlaps[at] += masses[index] * observations[at].isMember[index];
    }
    return { count, mass, evidence, overlaps };
  }
}
