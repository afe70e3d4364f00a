import { readFile, stat } from 'node:fs/promises';
import { errorCode, errorMessage, UserError } from '../support/errors.js';

const MAX_FILE_MB = 256;

const ENCODING_CURE =
  'set data.encoding (gb18030 for a CSV from Chinese Excel, utf-16 for its "Unicode Text"), or save the file as UTF-8';

/** The error for a file or folder of the user's that cannot be opened. */
export function unreadable(path: string, cause: unknown): UserError {
  const reason = errorCode(cause) === 'ENOENT' ? 'no such file or folder' : errorMessage(cause);
  return new UserError(`${path}: ${reason}; check the path`, { cause });
}

export async function readBytes(path: string): Promise<Buffer> {
  const refuse = (cause: unknown): never => {
    throw unreadable(path, cause);
  };
  const status = await stat(path).catch(refuse);
  if (status.isDirectory()) throw new UserError(`${path}: this is a folder; name a file in it`);
  if (status.size > MAX_FILE_MB * 2 ** 20) {
    throw new UserError(`${path}: larger than the limit of ${MAX_FILE_MB} MB; use a part of it`);
  }
  return readFile(path).catch(refuse);
}

/** A file's text, with every line end as `\n`. Bytes that do not fit the encoding are an error, never replaced. */
export async function readText(path: string, encoding = 'utf-8'): Promise<string> {
  const bytes = await readBytes(path);
  let text: string;
  try {
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch (cause) {
    if (errorCode(cause) === 'ERR_ENCODING_NOT_SUPPORTED') {
      throw new UserError(`data.encoding: unknown encoding "${encoding}"; try utf-8, gb18030, utf-16 or big5`);
    }
    throw new UserError(`${path}: not ${encoding} text; ${ENCODING_CURE}`, { cause });
  }
  if (text.includes('\0'))
    throw new UserError(`${path}: holds NUL bytes, so is not ${encoding} text; ${ENCODING_CURE}`);
  return text.replace(/\r\n?/g, '\n');
}

/** The line end after the last line does not open another. */
export function linesOf(text: string): string[] {
  const lines = text.split('\n');
  if (lines.at(-1) === '') lines.pop();
  return lines;
}
