/** One piece of long work, such as a download or an epoch. */
export interface Task {
  /** Adds `amount` to the work done. `note` is a short status, such as the current loss. */
  advance(amount: number, note?: string): void;
  finish(): void;
}

/** Where the library says what it is doing. The command line writes this to stderr. */
export interface Reporter {
  info(message: string): void;
  warn(message: string): void;
  /** Starts a task of `total` units, such as `'bytes'`, `'tokens'` or `'steps'`. */
  task(name: string, total: number, unit: string): Task;
}

export const silentReporter: Reporter = {
  info: (): void => {},
  warn: (): void => {},
  task: (): Task => ({ advance: (): void => {}, finish: (): void => {} }),
};
