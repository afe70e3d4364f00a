import { mkdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { EncoderConfig } from '../encoders/definition.js';
import type { Context } from '../encoders/encoder.js';
import type { PretrainedState } from '../encoders/frozen-encoder.js';
import { type EncoderSettings, encoders, pretrainedModelOf, withModelAt } from '../encoders/registry.js';
import { BUNDLED_ENCODER } from '../storage/checkpoint-files.js';
import { syncFolder } from '../storage/folders.js';
import type { Bundle } from './classifier.js';

/**
 * Copies a classifier's pretrained encoder into an export's folder. Its `state`, which is stored as `stateFile`, pins
 * the encoder by hashes: those of the original are checked, and the export gets those of the copy.
 */
export async function bundleEncoder(
  {
    settings,
    state,
    context,
  }: { settings: EncoderConfig<EncoderSettings>; state: { encoder: unknown }; context: Context },
  stateFile: string,
  folder: string,
): Promise<Bundle> {
  const [definition, model] = [encoders.of(settings.encoder), pretrainedModelOf(settings.encoder)];
  if (!definition.bundle || !model) return { files: {} };
  const [to, saved] = [join(folder, BUNDLED_ENCODER), state.encoder as PretrainedState];
  await mkdir(to);
  await definition.bundle(settings.encoder, to, context.reporter, saved);
  await syncFolder(to);
  const copy = await definition.open({ ...settings, encoder: withModelAt(to, settings.encoder) }, {}, context);
  await copy.dispose();
  const { revision, weightsSha256 } = saved;
  return {
    files: { [stateFile]: JSON.stringify({ ...state, encoder: copy.state }) },
    origin: { model: revision === null ? basename(model) : model, revision, weightsSha256 },
  };
}
