import { parse } from 'node:path';
import { stringify } from 'yaml';
import { type Assignment, readSetting } from './assignments.js';
import { readConfig, readLayers } from './files.js';
import { mergeLayers } from './merge.js';
import { type Overrides, readOverrides, sourceOf } from './overrides.js';
import type { PluginOptions } from './plugins.js';
import type { Config, ConfigInput } from './schema.js';
import { validate } from './validate.js';

export interface ConfigOptions extends PluginOptions {
  /** A file in the working folder, the name of a shipped one, or the settings themselves. */
  config?: string | ConfigInput;
  /** A file of labelled texts, in place of the config's data source. */
  data?: string;
  set?: Overrides;
}

/** Merges the config, all that it extends and the overrides. `name` is the default name of the run. */
export async function loadConfig({
  config = {},
  data,
  set = [],
}: ConfigOptions = {}): Promise<{ config: Config; name: string }> {
  const overrides = [...readOverrides(set), ...(data === undefined ? [] : readDataOption(data))];
  const settings = mergeLayers([...(await layersOf(config)), overrides]);
  const loaded = validate(settings);
  const namesake =
    typeof config === 'string' ? config : (loaded.data.path ?? loaded.data.train ?? loaded.data.unlabelled);
  return { config: loaded, name: namesake === undefined ? 'run' : stemOf(namesake, typeof config === 'string') };
}

/** YAML that loads back to the same config. */
export function formatConfig(config: Config): string {
  return stringify(config, { lineWidth: 0, aliasDuplicateObjects: false });
}

async function layersOf(config: string | ConfigInput): Promise<Assignment[][]> {
  if (typeof config === 'string') return readLayers([{ name: config, where: '--config', folder: process.cwd() }]);
  const { parents, assignments } = readConfig(sourceOf(config, 'config'));
  return [...(await readLayers(parents)), assignments];
}

function readDataOption(data: string): Assignment[] {
  const source = sourceOf(data, '--data');
  return readSetting(source, 'data.path', source.document.contents, '--data');
}

export function stemOf(path: string, isConfig: boolean): string {
  const { name, base, ext } = parse(path);
  // A config's ending may be left off, and then `.5` in `lr0.5` is part of its name.
  return isConfig && !/^\.(ya?ml|json)$/i.test(ext) ? base : name;
}
