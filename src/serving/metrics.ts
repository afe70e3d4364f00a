import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Prediction } from '../classifiers/prediction.js';
import type { RequestRecord } from './model-info.js';
import type { QueueObserver } from './queue.js';
import type { Supervisor } from './supervisor.js';

export interface Metrics extends QueueObserver {
  /** The server's own, so that a program may run several, or have metrics itself. */
  registry: Registry;
  answered(request: RequestRecord): void;
  predicted(predictions: Prediction[]): void;
}

const SECONDS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60];

/** No label of a metric comes from a client, so none holds a text, and their number is bounded. */
export function createMetrics(models: Supervisor, waiting: () => number): Metrics {
  const registry = new Registry();
  const named = (name: string, help: string, ...labelNames: string[]) => ({
    name: `acbilstm_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const requests = new Counter(named('requests_total', 'Requests answered.', 'route', 'status'));
  const requestSeconds = new Histogram({
    ...named('request_duration_seconds', 'From the start of a request to its answer.', 'route'),
    buckets: SECONDS,
  });
  const labels = new Counter(named('labels_total', 'Labels given to texts.', 'label'));
  const unlabelled = new Counter(named('unlabelled_total', 'Texts that were given no label.'));
  const batchSeconds = new Histogram({
    ...named('batch_duration_seconds', "The model's time on a batch."),
    buckets: SECONDS,
  });
  const tokens = new Counter(named('tokens_total', 'Tokens run, as the queue estimates them.'));
  const dropped = new Counter(named('dropped_texts_total', 'Texts not run, since their client had gone.'));
  new Gauge({
    ...named('waiting_texts', 'Texts not yet answered.'),
    collect() {
      this.set(waiting());
    },
  });
  new Gauge({
    ...named('model_info', 'The model that takes new requests.', 'hash', 'version'),
    collect() {
      const { hash, version } = models.current.info;
      this.reset();
      this.set({ hash, version }, 1);
    },
  });
  for (const [name, key, help] of [
    ['restarts_total', 'restarts', "Restarts of a model's process."],
    ['reloads_total', 'reloads', 'Reloads that succeeded.'],
    ['failed_reloads_total', 'failedReloads', 'Reloads that failed, and left the old model.'],
  ] as const) {
    new Counter({
      ...named(name, help),
      collect() {
        this.reset();
        this.inc(models.counts[key]);
      },
    });
  }

  return {
    registry,
    answered({ route, status, milliseconds }) {
      requests.inc({ route, status });
      requestSeconds.observe({ route }, milliseconds / 1000);
    },
    predicted(predictions) {
      for (const prediction of predictions) {
        if (prediction.label === null) unlabelled.inc();
        else for (const label of prediction.labels ?? [prediction.label]) labels.inc({ label });
      }
    },
    ran(count, milliseconds) {
      tokens.inc(count);
      batchSeconds.observe(milliseconds / 1000);
    },
    dropped: (texts) => dropped.inc(texts),
  };
}
