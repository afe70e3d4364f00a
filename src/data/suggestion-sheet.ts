// The sheet that `data suggest` writes. Its header says how to read it, since a model's remembered columns and
// separators are those of another file, and a guess from the content could take the model's guesses for labels.
import { UserError } from '../support/errors.js';
import type { Reporter } from '../support/reporter.js';
import { type ColumnSettings, foldName } from './column-names.js';
import type { Columns } from './columns.js';
import type { TableOptions } from './open-sheet.js';
import { NO_PAIR } from './pair-columns.js';

/** `guesses` stands in place of `guess` where a row may have several labels. */
export const SHEET_NAMES = {
  text: 'text',
  pair: 'text_pair',
  guess: 'model_guess',
  guesses: 'model_guesses',
  probability: 'guess_probability',
  label: 'label',
} as const;

/** What people type between labels, besides the `|` of the guesses. */
const TYPED_SEPARATORS = [...'｜,，、;；'];

/** `Model Guess` is `model_guess` still. */
const isCalled = (name: string | null, wanted: string): boolean =>
  foldName(name).replaceAll(' ', '_') === foldName(wanted).replaceAll(' ', '_');

const guessIn = (names: (string | null)[]): number =>
  names.findIndex((name) => isCalled(name, SHEET_NAMES.guess) || isCalled(name, SHEET_NAMES.guesses));

export const isSuggestionHeader = (names: (string | null)[] = []): boolean => guessIn(names) >= 0;

/** Whether a setting gives its columns by names, all of which are among these. */
function isNamedIn(names: string[], chosen: ColumnSettings['text']): boolean {
  return [chosen].flat().every((name) => typeof name === 'string' && names.map(foldName).includes(foldName(name)));
}

/** Whether the settings name columns of this table for the text, and for any second text. */
export function namesTexts(names: string[], { text, pair = NO_PAIR }: ColumnSettings): boolean {
  return isNamedIn(names, text) && (pair === NO_PAIR || isNamedIn(names, pair));
}

function labelColumn({ path, names = [] }: Columns, { label }: ColumnSettings): string {
  if (typeof label === 'string' && names.includes(label)) return label;
  const after = names.slice(guessIn(names) + 1).filter((name) => name && !isCalled(name, SHEET_NAMES.probability));
  const named = after.find((name) => isCalled(name, `${label}`) || isCalled(name, SHEET_NAMES.label));
  if (named || after.length === 1) return named ?? after[0];
  throw new UserError(
    `${path}: cannot tell which column holds your labels. "${names[guessIn(names)]}" has only a model's guesses; ` +
      'set data.label to the column that you filled in',
  );
}

/** The options by which to read such a sheet. `answerSeparators` is empty unless a row may have several labels. */
export function optionsForSheet(
  table: Columns,
  options: TableOptions,
  reporter: Reporter,
): TableOptions & { answerSeparators: string } {
  const { path, names = [] } = table;
  const { earlierLabels } = options;
  const texts = !namesTexts(names, options) &&
    isNamedIn(names, SHEET_NAMES.text) && {
      text: SHEET_NAMES.text,
      pair: isNamedIn(names, SHEET_NAMES.pair) ? SHEET_NAMES.pair : NO_PAIR,
    };
  const splitBy = { ...options.splitBy };
  for (const role of ['group', 'time'] as const) {
    const name = splitBy[role];
    if (name === undefined || isNamedIn(names, name) || !earlierLabels) continue;
    reporter.warn(`${path}: no column is named ${JSON.stringify(name)}, so data.${role} does not place its rows`);
    splitBy[role] = undefined;
  }
  const typed = TYPED_SEPARATORS.filter((mark) => earlierLabels?.every((label) => !label.includes(mark)));
  return {
    ...options,
    ...texts,
    label: labelColumn(table, options),
    answerSeparators: isCalled(names[guessIn(names)], SHEET_NAMES.guesses) ? `|${typed.join('')}` : '',
    splitBy,
    // The model goes on remembering the columns of the user's own files.
    onColumns: undefined,
  };
}
