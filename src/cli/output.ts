import { errorCode } from '../support/errors.js';

/** The reader of stdout, such as `head`, has seen enough. */
export class ClosedPipeError extends Error {}

/** Characters that move the cursor, start an escape sequence, break the line or reverse its direction. */
const CONTROLS = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

const SHORT_ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/** Text that is safe to show in one line of a terminal. */
export function printable(text: string): string {
  return text.replace(
    CONTROLS,
    (character) => SHORT_ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** One line of JSON. The controls that JSON allows raw are escaped too, which leaves its meaning as it is. */
export function toJson(value: unknown): string {
  return printable(JSON.stringify(value));
}

/** Writes a result to stdout, and waits for a slow reader. */
export function print(text: string): Promise<void> {
  return new Promise((resolve, reject) => {
    process.stdout.write(`${text}\n`, (error) => {
      if (!error) resolve();
      else reject(errorCode(error) === 'EPIPE' ? new ClosedPipeError() : error);
    });
  });
}

export function printableLines(text: string): string {
  return text.split('\n').map(printable).join('\n');
}

/** Writes a message, which may quote the user's data, to stderr. */
export function printMessage(message: string): void {
  process.stderr.write(`${printableLines(message)}\n`);
}
