// Reads a file by the columns that a model was trained on, however those were found.
import { UserError } from '../support/errors.js';
import type { Reporter } from '../support/reporter.js';
import type { ColumnOptions, ColumnSettings, ReadingRule } from './column-names.js';
import { type Columns, checkNoRival, MissingColumn, settingFor, type TextColumns } from './columns.js';

/** What a reader took from a table. Columns count from 0. */
export interface ColumnsTaken extends Columns, TextColumns {
  label?: number[];
}

/** A reader tells `onColumns` which columns it has taken, before it reads any row by them. */
export interface ColumnListener {
  onColumns?(taken: ColumnsTaken): void;
}

export interface RememberedColumns extends ColumnSettings {
  /** The names of the training file's other columns, none of which can stand in for one that it used. */
  unused?: string[];
  /** Only where a column is remembered by its number, which says nothing of a table of another width. */
  width?: number;
}

export function rememberColumns({ names = [], width, text, pair = [], label = [] }: ColumnsTaken): RememberedColumns {
  const [texts, pairs, labels] = [text, pair, label].map((columns) =>
    columns.map((column) => settingFor({ names }, column)),
  );
  return {
    text: texts.length === 1 ? texts[0] : texts,
    pair: pairs.length > 1 ? pairs : pairs[0],
    label: labels.length > 1 ? labels : labels[0],
    unused: names.filter((name, column) => name && ![...text, ...pair, ...label].includes(column)),
    width: [...texts, ...pairs, ...labels].some((one) => typeof one === 'number') ? width : undefined,
  };
}

/** Stops a reading by remembered numbers, in a table that is laid out otherwise. */
class OtherLayout extends MissingColumn {}

/**
 * The user's own settings come first, then the remembered columns. A file without those is read as any other, unless
 * the model would then read less than it was trained on, or a column that its training passed over.
 */
export async function readByColumns<Options extends ColumnOptions, Result>(
  given: Options & ColumnListener & ReadingRule,
  { unused = [], width, ...remembered }: RememberedColumns,
  reporter: Reporter,
  read: (options: Options & ColumnListener) => Promise<Result>,
): Promise<Result> {
  // Of two columns with no names, the content tells which is which better than their order does.
  const usable = (role: keyof ColumnSettings): ColumnOptions =>
    given[role] === undefined && remembered[role] !== undefined && width !== 2 ? { [role]: remembered[role] } : {};
  const [text, label] = [{ ...usable('text'), ...usable('pair') }, usable('label')];
  const joined = [text.text, text.pair].find(Array.isArray);
  const isNumbered = ({ text, pair, label }: ColumnOptions): boolean =>
    [text, pair, label].flat().some((one) => typeof one === 'number');

  async function attempt(columns: ColumnOptions): Promise<Result> {
    const onColumns = (taken: ColumnsTaken): void => {
      const { path, names = [] } = taken;
      const hasOtherHeader = names.length > 0 && !unused.some((name) => names.includes(name));
      if (isNumbered(columns) && (taken.width !== width || hasOtherHeader)) {
        throw new OtherLayout(`${path}: its columns are laid out otherwise.`);
      }
      // No name, however usual, says which of several texts is of the kind that the model knows.
      if (remembered.text !== undefined && (given.text ?? columns.text) === undefined && !given.byFirstRule) {
        const why = `the model was trained on column ${JSON.stringify(remembered.text)}, which is not found here`;
        checkNoRival(taken, taken.text[0], [...(taken.label ?? []), ...(taken.pair ?? [])], why);
      }
      for (const role of ['text', 'pair', 'label'] as const) {
        const [own] = [{ ...text, ...label }[role]].flat();
        const name = names[[taken[role] ?? []].flat()[0]];
        if (columns[role] !== undefined || typeof own !== 'string' || !name) continue;
        const lacks = `${path} has no column "${own}", which the model was trained on`;
        // The name `text` says only that a column is the text, whatever the training file had under that name.
        if (name !== role && unused.includes(name)) {
          throw new UserError(`${lacks}; add it or, to read "${name}" instead, add --set "data.${role}=${name}"`);
        }
        reporter.info(`${lacks}, so "${name}" is read.`);
      }
      given.onColumns?.(taken);
    };
    return read({ ...given, ...columns, onColumns });
  }

  const choices = [{ ...text, ...label }, text, ...(joined ? [] : [label, {}])];
  const distinct = [...new Map(choices.map((choice) => [JSON.stringify(choice), choice])).values()];
  let missing: unknown;
  for (const columns of distinct) {
    try {
      return await attempt(columns);
    } catch (error) {
      // A number past the last column is not a `MissingColumn`. Any other fault comes up again without the numbers.
      if (!(error instanceof (isNumbered(columns) ? UserError : MissingColumn))) throw error;
      missing = error;
    }
  }
  if (!joined) throw missing;
  throw new UserError(
    `The model was trained on the columns ${joined.join(' + ')}, joined, and needs them all. ` +
      `${(missing as UserError).message}\nAdd what is missing, or name the columns to read with --set data.text=COLUMN.`,
  );
}
