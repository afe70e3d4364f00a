import type { SuggestResult } from '../api/suggest/suggest.js';
import { NONE_APPLIES } from '../data/label-cells.js';
import { printable } from '../support/printable.js';
import { formatCount } from '../support/units.js';
import { quoteForShell } from './shell.js';

/** What was written, and the next step. */
export function formatSuggestions(result: SuggestResult, checkpoint: string, output: string): string {
  const { suggestions, labelColumn, isMultiLabel, training } = result;
  const command = (from: string): string => `  npx acbilstm train --from ${from} --data ${quoteForShell(output)}`;
  const next = {
    from: ['Then:', command(quoteForShell(checkpoint))],
    'from its run': ['Then, with the run folder that this model was exported from:', command('DIR')],
    anew: [
      "Then add those rows to the model's data, and train it anew: train --from cannot go on from this kind of model.",
    ],
  };
  return [
    `Rows to label, written to ${output}: ${formatCount(suggestions.length)}, the hardest first.`,
    `Fill in the column "${labelColumn}", also where the guess is right. A row that stays empty is not learnt from.`,
    ...(isMultiLabel ? [`Put | between labels, and write ${NONE_APPLIES} where no label applies.`] : []),
    ...next[training],
  ]
    .map(printable)
    .join('\n');
}
