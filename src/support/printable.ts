/** Characters that move the cursor, start an escape sequence, break the line or reverse its direction. */
const CONTROLS = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

const SHORT_ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/** Text that is safe to show in one line of a terminal or a table. */
export function printable(text: string): string {
  return text.replace(
    CONTROLS,
    (character) => SHORT_ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
