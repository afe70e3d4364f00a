// Lays out the sheet to fill in. data/suggestion-sheet.ts reads it back.
import { type ColumnSettings, foldName, namesGiven } from '../../data/column-names.js';
import { shownOf } from '../../data/formats/sheet.js';
import type { InputLayout } from '../../data/input.js';
import { NONE_APPLIES } from '../../data/label-cells.js';
import { joinLabels } from '../../data/labels.js';
import { keptNames } from '../../data/output/names.js';
import { type OutputRow, probabilityCell } from '../../data/output/table.js';
import { partsOf } from '../../data/pairs.js';
import type { RememberedColumns } from '../../data/remembered-columns.js';
import { namesTexts, SHEET_NAMES } from '../../data/suggestion-sheet.js';
import type { Candidate } from './pool.js';

interface Layout {
  input: InputLayout;
  /** The options by which the file was read. */
  read: ColumnSettings;
  /** Those by which `train --from` will read the sheet. */
  remembered: RememberedColumns;
  isMultiLabel: boolean;
}

type Guessed = Candidate & { guesses: string[]; probability: number };

/** As the training file called it, if that had one column of labels. */
export const labelNameOf = ({ label }: RememberedColumns): string =>
  typeof label === 'string' ? label : SHEET_NAMES.label;

/** The file's columns; the text, if training would not find it among those; the guess; and the empty column of labels. */
export function sheetOf(rows: Guessed[], { input, read, remembered, isMultiLabel }: Layout): OutputRow[] {
  const { names, textColumn, pairColumn } = input;
  const isAsTrained =
    remembered.width === undefined &&
    namesTexts(names, remembered) &&
    `${[read.text, read.pair]}` === `${[remembered.text, remembered.pair]}`;
  const textNames = [SHEET_NAMES.text, SHEET_NAMES.pair];
  const [own, parts] = [[textColumn, pairColumn], [...partsOf(rows[0].text).keys()]];
  const isInPlace = (part: number): boolean =>
    ['', textNames[part]].includes(names[own[part] ?? -1]) &&
    names.every((name, column) => column === own[part] || name !== textNames[part]);
  const addedParts = isAsTrained ? [] : parts.filter((part) => !isInPlace(part));

  const label = labelNameOf(remembered);
  const labelNames = [label, ...namesGiven('label', remembered)];
  // A column of the file may not keep a name under which it would be taken for the text, the guess or the label.
  const mistakable = [...textNames, ...namesGiven('text', remembered), ...namesGiven('pair', remembered)].filter(
    (name) => !isAsTrained && !parts.some((part) => isInPlace(part) && name === textNames[part]),
  );
  const { guess, guesses, probability } = SHEET_NAMES;
  const reserved = [...mistakable, ...labelNames, guess, guesses, probability];
  const inOtherCase = names.filter((name) => reserved.map(foldName).includes(foldName(name)));
  const kept = keptNames(input, [...reserved, ...inOtherCase]);
  // Two empty columns for labels would leave it open which to fill in.
  const columns = [...names.keys()].filter(
    (column) => !labelNames.includes(names[column]) || rows.some(({ values }) => shownOf(values[column]).trim()),
  );
  const header = [...columns.map((column) => kept[column]), ...addedParts.map((part) => textNames[part])];
  return [
    [...header, isMultiLabel ? guesses : guess, probability, label],
    ...rows.map((row) => [
      ...columns.map((column) => row.values[column]),
      ...addedParts.map((part) => partsOf(row.text)[part]),
      joinLabels(row.guesses) || NONE_APPLIES,
      probabilityCell(row.probability),
      undefined,
    ]),
  ];
}
