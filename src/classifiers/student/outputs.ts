// A student's side of each activation. Plain loops that allocate nothing, since a step takes microseconds.
import type { Task } from '../../tasks/task.js';
import { logit } from '../../tasks/thresholds.js';

export interface Output {
  /** The first bias of the output layer. */
  firstBias(targets: Float32Array[]): Float32Array;
  /** Gives the cross-entropy with `target`, and replaces each logit by its probability. */
  activate(logits: Float64Array, target: Float32Array): number;
}

export const OUTPUTS: Record<Task['activation'], Output> = {
  softmax: {
    firstBias: ([{ length }]) => new Float32Array(length),
    activate(logits, target) {
      let top = logits[0];
      for (let label = 1; label < logits.length; label++) top = Math.max(top, logits[label]);
      let total = 0;
      for (let label = 0; label < logits.length; label++) total += Math.exp(logits[label] - top);
      const logTotal = top + Math.log(total);
      let loss = 0;
      for (let label = 0; label < logits.length; label++) {
        loss += target[label] * (logTotal - logits[label]);
        logits[label] = Math.exp(logits[label] - logTotal);
      }
      return loss;
    },
  },
  sigmoid: {
    // From zeros, the first steps would all say that labels are rare, and would switch hidden units off to say so.
    firstBias: (targets) =>
      targets[0].map((_, label) => logit(targets.reduce((sum, own) => sum + own[label], 0) / targets.length)),
    activate(logits, target) {
      let loss = 0;
      for (let label = 0; label < logits.length; label++) {
        const score = logits[label];
        const tail = Math.exp(-Math.abs(score));
        loss += Math.max(score, 0) + Math.log1p(tail) - target[label] * score;
        logits[label] = (score < 0 ? tail : 1) / (1 + tail);
      }
      return loss;
    },
  },
};
