import { InterruptedError } from '../support/errors.js';
import type { Reporter } from '../support/reporter.js';
import { printMessage } from './output.js';
import { withReporter } from './reporter.js';
import { catchSignals } from './signals.js';

/** Runs work that saves itself on SIGINT or SIGTERM, and shows its result. Resolves to the exit code. */
export async function runStoppable<Result>(
  work: (reporter: Reporter, signal: AbortSignal) => Promise<Result>,
  show: (result: Result) => Promise<number | undefined>,
): Promise<number | undefined> {
  const outcome = await withReporter(async (reporter) => {
    const interruption = catchSignals(() => reporter.info('Stopping after this step. Ctrl-C again quits at once.'));
    try {
      return { result: await work(reporter, interruption.signal) };
    } catch (error) {
      if (!(error instanceof InterruptedError)) throw error;
      return { error, exitCode: interruption.exitCode() };
    } finally {
      interruption.dispose();
    }
  });
  if (!outcome.error) return show(outcome.result);
  printMessage(outcome.error.message);
  return outcome.exitCode;
}
