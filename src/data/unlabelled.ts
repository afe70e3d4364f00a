import { UserError } from '../support/errors.js';
import type { Reporter } from '../support/reporter.js';
import { formatCount } from '../support/units.js';
import type { Input } from './input.js';
import { KnownTexts } from './known-texts.js';
import { isEmpty } from './pairs.js';
import type { Splits } from './split.js';
import { textsOf } from './table.js';

const MOST_UNLABELLED = 1_000_000;

/** The distinct texts of a file that no split has, less the near copies of dev and test texts. `name` is its option. */
export async function newTextsOf(
  input: Input,
  { name, path }: Record<'name' | 'path', string>,
  { train, dev, test }: Splits,
  reporter: Reporter,
): Promise<string[]> {
  if (input.rowCount > MOST_UNLABELLED) {
    throw new UserError(
      `${name}: ${path} has ${input.rowCount} rows, and the limit is ${formatCount(MOST_UNLABELLED)}. Give a sample.`,
    );
  }
  const [heldOut, known] = [KnownTexts.of(textsOf([...dev, ...test]), textsOf(train)), new Set(textsOf(train))];
  const texts = new Set<string>();
  let leaks = 0;
  for await (const rows of input.batches()) {
    for (const { text } of rows) {
      if (isEmpty(text) || known.has(text)) continue;
      if (heldOut.match(text)) leaks++;
      else texts.add(text);
    }
  }
  const others = input.rowCount - leaks - texts.size;
  if (leaks > 0) reporter.warn(`${path}: dev or test texts, left out so that the scores stay fair: ${leaks}`);
  if (others > 0) reporter.info(`${path}: blank, repeated or training texts, left out: ${others}`);
  if (texts.size > 0) return [...texts];
  throw new UserError(`${name}: ${path} has no text that the labelled data lacks. Give other texts, or none.`);
}
