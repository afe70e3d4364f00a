import { resolve } from 'node:path';
import type { Classifier } from '../classifiers/classifier.js';
import { openLearner } from '../classifiers/registry.js';
import { loadConfig } from '../config/load.js';
import type { Overrides } from '../config/overrides.js';
import type { PluginOptions } from '../config/plugins.js';
import type { Config, ConfigInput } from '../config/schema.js';
import type { ColumnOptions } from '../data/column-names.js';
import { NO_PAIR } from '../data/pair-columns.js';
import { type ColumnListener, readByColumns } from '../data/remembered-columns.js';
import { withModelAt } from '../encoders/registry.js';
import { withoutEngineSettings } from '../engine/settings.js';
import { BUNDLED_ENCODER, EXPORT, MODEL_GRAPH, RECORD, readJson } from '../storage/checkpoint-files.js';
import { UserError } from '../support/errors.js';
import { pluggedIn, withPlugged } from '../support/plugins.js';
import { type Reporter, silentReporter } from '../support/reporter.js';
import { loadSegmenter, type Segmenter } from '../text/segmenter.js';
import { openTrained } from './open-trained.js';
import { neededToPredict, requirePlugins } from './plugins.js';
import { checkOverrides, columnsOf, pairingOf, type RunRecord } from './record.js';

export interface LoadOptions extends PluginOptions {
  /** Overrides of `engine`, `device`, `card`, `precision`, `threads`, `encoder.model` and the data settings. */
  set?: Overrides;
  reporter?: Reporter;
}

export interface SavedModel {
  record: RunRecord;
  /** The checkpoint's own, by name. */
  files: Record<string, Uint8Array>;
  /** The run's settings with the overrides, on this machine's engine. */
  config: Config;
  /** Whether it reads pairs of texts. A model from transformers does not say, unless the overrides have `data.pair`. */
  isPairs: boolean | undefined;
  /** Reads a file other than the run's own: by the overrides, else by the columns that the model was trained on. */
  readOther<Rows>(read: (options: Config['data'] & ColumnOptions & ColumnListener) => Promise<Rows>): Promise<Rows>;
  /** The costly part, for after the caller has checked its input. */
  load(): Promise<Classifier>;
}

/** The schema cannot check the settings of a plugin that prediction does without, so the defaults stand in for them. */
function withoutNeedlessPlugins(
  { config, plugins = [] }: RunRecord,
  hasGraph: boolean,
): ConfigInput & Pick<Config, 'encoder'> {
  const hasPluggedLoss = plugins.some(({ section }) => section === 'training.loss');
  return {
    ...withoutEngineSettings(config),
    ...(hasGraph && { model: undefined }),
    ...(hasPluggedLoss && { training: { ...config.training, loss: undefined } }),
  };
}

function readsPairs({ isPairs = false, isImported }: RunRecord, { pair }: Config['data']): boolean | undefined {
  if (isImported && !isPairs) return pair === undefined ? undefined : pair !== NO_PAIR;
  if (isPairs || (pair ?? NO_PAIR) === NO_PAIR) return isPairs;
  throw new UserError('--set data.pair: the model was trained on single texts, and cannot read pairs. Leave it out.');
}

export async function openSavedModel(
  checkpoint: string,
  { set, reporter = silentReporter, signal }: LoadOptions & { signal?: AbortSignal },
): Promise<SavedModel> {
  const { folder, files } = await openTrained(checkpoint, reporter);
  const record = readJson<RunRecord>(files, RECORD);
  requirePlugins(checkpoint, neededToPredict(files, record.plugins));
  const hasGraph = MODEL_GRAPH in files;
  const portable = withoutNeedlessPlugins(record, hasGraph);
  if (EXPORT in files) portable.encoder = withModelAt(resolve(folder, BUNDLED_ENCODER), portable.encoder);
  const { config } = await loadConfig({ config: portable, set });
  checkOverrides((await loadConfig({ config: portable })).config, config);
  if (hasGraph) config.model = record.config.model;
  const { labelSeparator, levelSeparator, exactLabels } = record.config.data;
  const isPairs = readsPairs(record, config.data);
  // The caller may load the model later, from a generator, which runs outside the scope of this call.
  const plugged = pluggedIn();
  return {
    record,
    files,
    config,
    isPairs,
    async readOther(read) {
      const { data } = (
        await loadConfig({ config: { ...portable, data: { labelSeparator, levelSeparator, exactLabels } }, set })
      ).config;
      return readByColumns({ ...data, pairing: pairingOf({ ...record, isPairs }) }, columnsOf(record), reporter, read);
    },
    load: () =>
      withPlugged(plugged, async () => (await openLearner({ ...config, isPairs }, { reporter, signal })).load(files)),
  };
}

/** The run's own, so that the words are those that its model reads. */
export function segmenterOf({ config }: SavedModel): Promise<Segmenter> {
  return loadSegmenter(config.segmenter, config.text.hmm);
}
