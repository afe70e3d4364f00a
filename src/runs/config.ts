import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { promptSettings } from '../classifiers/prompt/settings.js';
import { classifierKindOf } from '../classifiers/registry.js';
import { SHIPPED_FOLDER } from '../config/files.js';
import { type ConfigOptions, loadConfig } from '../config/load.js';
import type { Config, ConfigInput } from '../config/schema.js';
import { withoutEngineSettings } from '../engine/settings.js';
import { openCheckpoint } from '../storage/checkpoint.js';
import { CONFIG, RECORD, readJson } from '../storage/checkpoint-files.js';
import { silentReporter } from '../support/reporter.js';
import { peekAtRecord } from './data.js';
import { isTransformersFolder } from './open-trained.js';
import { requirePlugins } from './plugins.js';
import { type RunRecord, withNewDefaults } from './record.js';

/** By its whole path, so that a default.yaml in the working folder does not take its place. */
const DEFAULT: ConfigInput = { extends: join(SHIPPED_FOLDER, 'default.yaml') };

const OF_READING = ['model', 'revision', 'layers', 'precision', 'maxTokens', 'cut', 'lowercase'];

/** A trained model's settings, less those of its files and its machine, and whether they await the default recipe. */
async function settingsOf(checkpoint: string): Promise<{ settings: ConfigInput; isDefault?: boolean }> {
  if (isTransformersFolder(checkpoint)) {
    return { settings: await (await import('./transformers-checkpoint.js')).transformersSettings(checkpoint) };
  }
  const { files } = await openCheckpoint(checkpoint, silentReporter);
  const { config, plugins } = readJson<RunRecord>(files, RECORD);
  requirePlugins(checkpoint, plugins);
  const { data: old, ...rest } = withoutEngineSettings(config);
  const { labelSeparator, levelSeparator, exactLabels, group, time } = old;
  const data = { labelSeparator, levelSeparator, exactLabels, group, time };
  const settings = { ...rest, training: { ...rest.training, replay: true }, data };
  if (!classifierKindOf(config.model).isForFewLabels) return { settings };
  const hinted = { ...data, classes: old.classes, unlabelled: old.unlabelled };
  if (!isDeepStrictEqual(config.model, promptSettings.parse({ type: 'prompt' }))) {
    return { settings: { ...settings, data: hinted } };
  }
  // The usual model for few labels gives way to a network as the rows grow, so only its encoder's reading stays.
  const encoder = Object.entries(config.encoder).filter(([key]) => OF_READING.includes(key));
  return {
    settings: { ...DEFAULT, seed: config.seed, encoder: Object.fromEntries(encoder), data: hinted },
    isDefault: true,
  };
}

/** The settings that a run began with. One that was stopped before its first checkpoint has only its config file. */
async function begunWith(folder: string): Promise<ConfigInput | undefined> {
  const record = await peekAtRecord(folder);
  requirePlugins(folder, record?.plugins);
  return record?.config ?? (existsSync(join(folder, CONFIG)) ? { extends: resolve(folder, CONFIG) } : undefined);
}

interface RunConfigOptions extends ConfigOptions {
  from?: string;
  /** A run folder to continue. */
  resumed?: string;
  /** Laid over the default config, by dotted key. */
  recipe?: Record<string, unknown>;
}

/** The settings of a `train` call, the default name of its run, and whether it took the default config. */
export async function loadRunConfig({
  from,
  resumed,
  recipe,
  ...options
}: RunConfigOptions): Promise<{ config: Config; name: string; isDefault: boolean }> {
  const own = resumed === undefined ? undefined : await begunWith(resumed);
  if (from === undefined) {
    const chosen = options.config ?? own;
    return { ...(await loadConfig({ ...options, config: chosen ?? { ...DEFAULT, ...recipe } })), isDefault: !chosen };
  }
  const chosen = options.config ?? own;
  const { settings, isDefault = false } = chosen ? { settings: chosen } : await settingsOf(from);
  const { config, name } = await loadConfig({
    ...options,
    config: isDefault ? { ...(settings as ConfigInput), ...recipe } : settings,
  });
  // The schema puts the key in its place, where a resumed run has it, so that both write the same record.
  const started = withNewDefaults({ ...config, training: { ...config.training, startFrom: resolve(from) } });
  return { config: started, name, isDefault };
}
