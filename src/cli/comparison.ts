// What `compare` prints.
import { type Comparison, describeLeftOut } from '../api/compare/compare.js';
import type { ModelResult } from '../api/compare/results.js';
import { NONE_APPLIES } from '../data/label-cells.js';
import { listSome } from '../data/list-some.js';
import { joinParts, shownText } from '../data/pairs.js';
import { counted, interval, metricName, pValue, signed } from '../reports/format.js';
import { english } from '../reports/language.js';
import { printable } from '../support/printable.js';
import { formatCount, percent } from '../support/units.js';
import { formatTable, truncate } from './table.js';

const MOST_CLASSES = 6;
/** Of the mended rows, of the broken ones, and of the others. */
const MOST_ROWS_OF_A_KIND = 3;
const [LABEL_WIDTH, TEXT_WIDTH] = [24, 60];

const shownLabel = (label: string): string => truncate(printable(label || NONE_APPLIES), LABEL_WIDTH);

function formatScores({ results, metric, rows, leftOut }: Comparison): string {
  const lead = metricName(metric, english);
  const lines = results.flatMap((one) => [
    [
      one.name,
      `${percent(one[metric])} (${interval(one.interval)})`,
      percent(one.macroF1),
      ...(one.differenceInterval
        ? [`${signed(one.difference as number)} (${interval(one.differenceInterval, signed)})`, pValue(one.p as number)]
        : ['baseline']),
    ],
    // The last level is the line above them.
    ...(one.levels ?? [])
      .slice(0, -1)
      .map((level, at) => [`  level ${at + 1}`, percent(level[metric]), percent(level.macroF1)]),
  ]);
  const header = [
    '',
    `${lead} % (95% CI)`,
    'macro-F1 %',
    'difference (95% CI)',
    results.length > 2 ? 'adjusted p' : 'p',
  ];
  const [left, shared] = [describeLeftOut(leftOut), results[0].onSharedClasses];
  const onShared = results.map(({ name, onSharedClasses }) => `${percent(onSharedClasses?.[metric] ?? 0)} for ${name}`);
  const notes = [
    `On ${counted(rows, 'row')}.${left && ` Left out: ${left}.`}`,
    ...results.flatMap(({ name, missingClasses }) =>
      missingClasses.length > 0 ? `${name} has no class ${listSome(missingClasses)}, so it gets those rows wrong.` : [],
    ),
    ...(shared
      ? [`On the ${counted(shared.rows, 'row')} of classes that all have, ${lead} is ${onShared.join(', ')}.`]
      : []),
  ];
  return [formatTable([header, ...lines]), ...notes.map(printable)].join('\n');
}

function formatMoved({ name, moved }: ModelResult): string[] {
  if (moved.length === 0) return [];
  const lines = moved
    .slice(0, MOST_CLASSES)
    .map(({ label, rows, baselineF1, f1 }) => [
      shownLabel(label),
      formatCount(rows),
      percent(baselineF1),
      percent(f1),
      signed(f1 - baselineF1),
    ]);
  const title = `Classes that moved most with ${printable(name)} (${lines.length} of ${formatCount(moved.length)})`;
  return [`${title}\n${formatTable([['class', 'rows', 'baseline F1 %', 'F1 %', 'change'], ...lines])}`];
}

function formatChanged({ changed, results }: Comparison, at: number): string {
  const { name, mended, broken } = results[at];
  const own = changed.filter(({ effects }) => effects[at]);
  if (own.length === 0) return `${printable(name)} gives every row the baseline's answer.`;
  const lines = (['broken', 'mended', 'still wrong'] as const)
    .flatMap((effect) => own.filter(({ effects }) => effects[at] === effect).slice(0, MOST_ROWS_OF_A_KIND))
    .map(({ text, pair, label, answers, effects }) => [
      `${effects[at]}`,
      ...[label, answers[0], answers[at]].map(shownLabel),
      truncate(printable(shownText(joinParts(pair === undefined ? [text] : [text, pair]))), TEXT_WIDTH),
    ]);
  const counts = `${formatCount(mended)} mended, ${formatCount(broken)} broken, ${formatCount(own.length - mended - broken)} still wrong`;
  return `Rows that changed with ${printable(name)}: ${counts}\n${formatTable([['', 'true', 'baseline', 'now', 'text'], ...lines], 5)}`;
}

export function formatComparison(comparison: Comparison, output: string | undefined): string {
  const { finding, results, changed } = comparison;
  const rivals = results.flatMap((one, at) => (at > 0 ? [...formatMoved(one), formatChanged(comparison, at)] : []));
  const rest =
    output !== undefined
      ? [`Changed rows written to ${printable(output)}: ${formatCount(changed.length)}`]
      : changed.length > 0
        ? ['For all the changed rows, add --output changes.xlsx.']
        : [];
  return [finding.split('\n').map(printable).join('\n'), formatScores(comparison), ...rivals, ...rest].join('\n\n');
}
