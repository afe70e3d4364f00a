import { checkMaxError } from '../classifiers/routing/promises.js';
import type { LoadOptions } from '../runs/saved-model.js';
import { checkAddress } from '../serving/address.js';
import { startChild } from '../serving/child.js';
import type { ModelInfo, RequestRecord } from '../serving/model-info.js';
import type { ModelCalls } from '../serving/model-process-main.js';
import { Supervisor } from '../serving/supervisor.js';
import { errorMessage, UserError, unlessAborted } from '../support/errors.js';
import { pluginFiles } from '../support/plugins.js';
import { silentReporter } from '../support/reporter.js';

export interface ServeOptions extends LoadOptions {
  checkpoint: string;
  /** Left out: 127.0.0.1. */
  host?: string;
  /** 0 takes any free one. Left out: 8000. */
  port?: number;
  /** The bearer token that requests must carry. Left out: `ACBILSTM_TOKEN`, if that is set. */
  token?: string;
  /** Texts that may wait for an answer. Left out: 2000. */
  maxQueue?: number;
  /** Between 0 and 1: the error of every request that names none. A model that cannot promise it is not loaded. */
  maxError?: number;
  /** Stops the loading, or closes the server. */
  signal?: AbortSignal;
}

export interface Server {
  url: string;
  /** The model that takes new requests, as `GET /model` describes it. */
  readonly model: ModelInfo;
  /** Loads `checkpoint` again, and resolves once that model takes the requests. If it rejects, the old one stays. */
  reload(): Promise<ModelInfo>;
  /** Calls `listener` with each line of the request log. */
  onRequest(listener: (record: RequestRecord) => void): void;
  /** Resolves once the server has closed. It rejects if the model cannot be kept running, which closes the server too. */
  closed: Promise<void>;
  /** Takes no more requests, answers the accepted ones and frees the model. Returns `closed`. */
  close(): Promise<void>;
}

function check({ host, port, token, maxQueue }: ServeOptions & { port: number; maxQueue: number }): void {
  // Node.js takes an empty host for every address.
  if (!host) throw new UserError('The host is empty; use 127.0.0.1, or 0.0.0.0 for every address.');
  if (!Number.isInteger(port) || port < 0 || port > 65535) {
    throw new UserError(`The port cannot be ${port}; use 1 to 65535, or 0 for any free one.`);
  }
  if (!Number.isInteger(maxQueue) || maxQueue < 1) {
    throw new UserError(`The queue cannot hold ${maxQueue} texts; use a whole number from 1.`);
  }
  // A secret that failed to reach the environment must not leave the server open.
  if (token === '')
    throw new UserError('The token is empty; give ACBILSTM_TOKEN a value, or unset it to need no token.');
  if (token !== undefined && !/^[!-~]+$/.test(token)) {
    throw new UserError(
      'The token cannot be sent in a header; use only ASCII letters, digits and marks, with no space.',
    );
  }
}

/** Resolves once the model is warm and the port is open. */
export async function serve(options: ServeOptions): Promise<Server> {
  const { checkpoint, set, maxError, signal, reporter = silentReporter } = options;
  const { host = '127.0.0.1', port = 8000, token = process.env.ACBILSTM_TOKEN, maxQueue = 2000 } = options;
  check({ checkpoint, host, port, token, maxQueue });
  checkMaxError(maxError);
  const address = await checkAddress({ host, port });

  reporter.info('Loading the model.');
  const source = { checkpoint, set, maxError, plugins: pluginFiles('serve') };
  const cwd = process.cwd(); // Relative paths keep their meaning if the program changes its folder before a reload.
  const startProcess = () => startChild<ModelCalls>('serving/model-process-main.js', reporter, { cwd });
  const models = new Supervisor(source, startProcess, reporter);
  const logs: ((record: RequestRecord) => void)[] = [];
  function onRequest(record: RequestRecord): void {
    try {
      for (const log of logs) log(record);
    } catch (error) {
      reporter.warn(`A listener of requests failed: ${errorMessage(error)}`);
    }
  }
  try {
    const loading = Promise.all([models.start(), import('../serving/server.js')]);
    const [, { listen }] = await unlessAborted(loading, signal);
    const listener = await listen(models, { ...address, token, maxQueue, reporter, onRequest });
    let stop = (): void => {};
    const stopped = new Promise<void>((resolve) => {
      stop = (): void => resolve();
    });
    if (signal?.aborted) stop();
    signal?.addEventListener('abort', stop);
    const closed = Promise.race([stopped, models.failure]).then(async (failure) => {
      signal?.removeEventListener('abort', stop);
      await listener.close().finally(() => models.close());
      if (failure) throw failure;
    });
    return {
      url: listener.url,
      get model(): ModelInfo {
        return structuredClone(models.current.info);
      },
      reload: async () => structuredClone((await models.reload()).info),
      onRequest: (log) => void logs.push(log),
      closed,
      close(): Promise<void> {
        stop();
        return closed;
      },
    };
  } catch (error) {
    await models.close();
    throw error;
  }
}
