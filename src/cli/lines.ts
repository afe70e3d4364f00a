import { chunks } from '../support/arrays.js';
import { UserError } from '../support/errors.js';

const MAX_BATCH = 256;
const MAX_LINE_CHARACTERS = 1_000_000;

/** The lines of stdin, in batches of those that have arrived: one line is answered at once, and a file in bulk. */
export async function* lineBatches(input: AsyncIterable<Uint8Array>): AsyncGenerator<string[]> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  let unfinished = '';
  let linesRead = 0;
  const decode = (chunk?: Uint8Array): string => {
    try {
      return decoder.decode(chunk, { stream: chunk !== undefined });
    } catch (error) {
      const cure = 'convert it, or name the file with --data, which also reads GB18030 and UTF-16';
      throw new UserError(`stdin is not UTF-8 from line ${linesRead + 1} or later; ${cure}`, { cause: error });
    }
  };
  const withoutReturn = (line: string): string => (line.endsWith('\r') ? line.slice(0, -1) : line);

  for await (const chunk of input) {
    const lines = decode(chunk).split('\n');
    lines[0] = unfinished + lines[0];
    const tooLong = lines.findIndex((line) => line.length > MAX_LINE_CHARACTERS);
    if (tooLong >= 0) {
      throw new UserError(`stdin:${linesRead + tooLong + 1}: over a million characters; give one text on each line`);
    }
    unfinished = lines.pop() ?? '';
    linesRead += lines.length;
    for (let start = 0; start < lines.length; start += MAX_BATCH) {
      yield lines.slice(start, start + MAX_BATCH).map(withoutReturn);
    }
  }
  unfinished += decode();
  if (unfinished !== '') yield [withoutReturn(unfinished)];
}

/** The two texts of a line, which has a tab between them. A blank line is a pair of empty texts. */
export function pairOfLine(line: string, place: string): [string, string] {
  const [first, second = '', ...others] = line.split('\t');
  if (line.trim() === '' || (line.includes('\t') && others.length === 0)) return [first, second];
  const found = others.length > 0 ? `${others.length + 1} tabs` : 'none';
  throw new UserError(`${place}: the model reads pairs of texts, with one tab between the two, and this has ${found}`);
}

/** The pairs on a command line: its texts two at a time, unless each has a tab between its own two. */
export function pairsOfWords(words: string[]): [string, string][] {
  if (words.every((word) => word.includes('\t'))) return words.map((word, at) => pairOfLine(word, `Text ${at + 1}`));
  if (words.length % 2 === 0) return chunks(words, 2) as [string, string][];
  throw new UserError(
    `The model reads pairs of texts, and "${words.at(-1)}" has no second; give two for each pair, as in "怎么退款" "如何申请退钱"`,
  );
}
