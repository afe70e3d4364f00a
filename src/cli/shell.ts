export function quoteForShell(word: string): string {
  if (/^[\p{L}\p{N}_./:-]+$/u.test(word)) return word;
  return process.platform === 'win32' ? `"${word}"` : `'${word.replaceAll("'", "'\\''")}'`;
}
