import type { Server } from '../../api/serve.js';
import { InterruptedError, UserError } from '../../support/errors.js';
import {
  checkpointOption,
  defineCommand,
  jsonOption,
  pluginOption,
  setOption,
  switchOption,
  textOption,
} from '../command.js';
import { maxErrorOf, maxErrorOption } from '../max-error.js';
import { ClosedPipeError, print, printMessage, toJson } from '../output.js';
import { withReporter } from '../reporter.js';
import { requestLog } from '../request-log.js';
import { catchSignals } from '../signals.js';

function wholeNumber(flag: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (!/^\d+$/.test(text)) throw new UserError(`--${flag} cannot be "${text}"; use a whole number`);
  return Number(text);
}

export const serveCommand = defineCommand({
  name: 'serve',
  summary: 'Answer predictions and explanations over HTTP',
  options: {
    checkpoint: checkpointOption,
    port: textOption('The port, or 0 for any free one (default: 8000)'),
    host: textOption('The address to listen on (default: 127.0.0.1, this machine only)'),
    token: textOption('Require this bearer token (default: $ACBILSTM_TOKEN, which other users cannot see)'),
    'max-queue': textOption('Answer 429 when this many texts are waiting (default: 2000)'),
    'max-error': maxErrorOption,
    quiet: switchOption('Write no line of JSON to stdout for each request'),
    set: setOption,
    plugin: pluginOption,
    json: jsonOption,
  },
  examples: ['--checkpoint checkpoints/quickstart --port 8000'],
  async run({ checkpoint, host, token, quiet, set, json, ...flags }): Promise<number | undefined> {
    const port = wholeNumber('port', flags.port);
    const maxQueue = wholeNumber('max-queue', flags['max-queue']);
    const maxError = maxErrorOf(flags['max-error']);
    const { serve } = await import('../../api/serve.js');
    const { ModelEndedError } = await import('../../serving/refusals.js');
    return withReporter(async (reporter) => {
      const stop = catchSignals(() =>
        reporter.info('Stopping after the accepted requests. Ctrl-C again quits at once.'),
      );
      const log = requestLog(process.stdout, reporter);
      let starting: Promise<Server> | undefined;
      // A signal during the first load may be for files that changed after they were read. `reload` reports its failure.
      const reload = (): void => void starting?.then((server) => server.reload()).catch(() => {});
      process.on('SIGHUP', reload);
      try {
        starting = serve({ checkpoint, host, port, token, maxQueue, maxError, set, reporter, signal: stop.signal });
        const { url, closed, onRequest } = await starting;
        if (!quiet) onRequest(log.write);
        // A server outlives the reader of its address.
        await print(json ? toJson({ url }) : `Listening on ${url}`).catch((error) => {
          if (!(error instanceof ClosedPipeError)) reporter.warn(`Listening on ${url}, but stdout cannot be written.`);
        });
        await closed;
        return 0;
      } catch (error) {
        if (error instanceof InterruptedError) return stop.exitCode();
        if (!(error instanceof ModelEndedError)) throw error;
        printMessage(`error: ${error.message}`);
        return 1;
      } finally {
        stop.dispose();
        process.off('SIGHUP', reload);
        log.end();
      }
    });
  },
});
