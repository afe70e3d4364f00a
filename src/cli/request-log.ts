import type { Writable } from 'node:stream';
import type { RequestRecord } from '../serving/model-info.js';
import type { Reporter } from '../support/reporter.js';

/** Lines that the reader has not taken. Past this they are lost, since a log must not stop its server or fill its memory. */
const MAX_UNREAD_BYTES = 8_000_000;
/** For the reader to take the last lines. */
const LAST_LINES_MS = 2000;

/** Writes a line of JSON for each request. Those of one turn of the event loop share a system call. */
export function requestLog(output: Writable, reporter: Reporter): { write(record: RequestRecord): void; end(): void } {
  let lines = '';
  let isLosing = false;
  function flush(): void {
    const isFull = output.writableLength > MAX_UNREAD_BYTES;
    if (isFull && !isLosing) reporter.warn('Nothing reads stdout, so lines of the request log are lost; see --quiet.');
    isLosing = isFull;
    if (!isFull && output.writable && lines) output.write(lines);
    lines = '';
  }
  return {
    write(record) {
      if (lines === '') setImmediate(flush);
      lines += `${JSON.stringify(record)}\n`;
    },
    end() {
      flush();
      // Lines that nobody reads would keep the process alive.
      if (output.writableLength > 0) setTimeout(() => process.exit(), LAST_LINES_MS).unref();
    },
  };
}
