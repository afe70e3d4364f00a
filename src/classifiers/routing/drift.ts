// How a file's texts differ from those of training, as far as that shows without labels.
import { labelsIn } from '../../data/labels.js';
import { isEmpty } from '../../data/pairs.js';
import { formatCount, percent } from '../../support/units.js';
import type { Task } from '../../tasks/task.js';
import { FAMILIAR_SHARE, isUnfamiliar, type Measure, type Router } from './router.js';

/** A share that is this many standard errors from the usual one has moved. Chance does that once in 2,000 times. */
const DEVIATIONS = 3.5;
const MOST_NAMED = 5;

export class Drift {
  private texts = 0;
  private unfamiliar = 0;
  private readonly counts = new Map<string, number>();

  constructor(
    private readonly task: Task,
    readonly router: Router,
  ) {}

  /** It counts the model's answer before any abstaining, and no blank text. */
  add(text: string, probabilities: Float32Array, measure: Measure): void {
    if (isEmpty(text)) return;
    const labels = labelsIn(this.task.labelled(probabilities));
    this.texts++;
    this.unfamiliar += Number(isUnfamiliar(measure));
    for (const label of labels) this.counts.set(label, (this.counts.get(label) ?? 0) + 1);
  }

  /** By the test of two proportions, since the usual share was counted on few rows too. */
  private hasMoved(share: number, usual: number): boolean {
    const [texts, { rows }] = [this.texts, this.router.state];
    const pooled = (share * texts + usual * rows) / (texts + rows);
    return Math.abs(share - usual) > DEVIATIONS * Math.sqrt(pooled * (1 - pooled) * (1 / texts + 1 / rows));
  }

  /** Lines for people. */
  describe(): string[] {
    const [{ texts, unfamiliar }, { state }] = [this, this.router];
    if (texts === 0) return [];
    const [share, usual] = [unfamiliar / texts, Math.max(1 - FAMILIAR_SHARE, 1 / (state.rows + 1))];
    const verdict = share > usual && this.hasMoved(share, usual) ? ' That is more than chance explains.' : '';
    const shifts = this.task.labels
      .map((label, at) => ({ label, before: state.labelShares[at], now: (this.counts.get(label) ?? 0) / texts }))
      .sort((a, b) => Math.abs(b.now - b.before) - Math.abs(a.now - a.before));
    const moved = shifts.filter(({ now, before }) => this.hasMoved(now, before));
    const list = (own: typeof shifts): string =>
      own.map(({ label, before, now }) => `${JSON.stringify(label)} ${percent(before)}% → ${percent(now)}%`).join(', ');
    const more = moved.length > MOST_NAMED ? `, and ${formatCount(moved.length - MOST_NAMED)} more` : '';
    return [
      `Unfamiliar texts: ${formatCount(unfamiliar)} of ${formatCount(texts)} (${percent(share)}%), where ` +
        `${percent(usual)}% is usual.${verdict}`,
      moved.length > 0
        ? `Shift in classes since training: ${list(moved.slice(0, MOST_NAMED))}${more}.`
        : `Shift in classes since training: none beyond chance. The largest is ${list(shifts.slice(0, 1))}.`,
    ];
  }
}
