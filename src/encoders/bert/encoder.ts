import { UserError } from '../../support/errors.js';
import type { Reporter } from '../../support/reporter.js';
import { type FrozenModel, fittingTokenizer, locatePretrained, type PretrainedState } from '../frozen-encoder.js';
import type { BertSettings } from '../settings.js';
import { FrozenBert } from './frozen.js';
import { readBertShape } from './pretrained.js';

export async function findBert(
  settings: BertSettings,
  reporter: Reporter,
  saved?: PretrainedState,
): Promise<FrozenModel> {
  const { model, precision } = settings;
  const { folder, state } = await locatePretrained(settings, reporter, saved);
  const full = await readBertShape(folder);
  const layers = settings.layers ?? full.layers;
  if (layers > full.layers)
    throw new UserError(`encoder.layers is ${layers}, but ${model} has ${full.layers}. Lower it.`);
  const shape = { ...full, layers };
  return {
    label: `${model} (${layers} layer${layers === 1 ? '' : 's'}, ${precision})`,
    identity: { weights: state.weightsSha256, shape, precision },
    width: shape.width,
    state,
    tokenizer: await fittingTokenizer(settings, folder, shape),
    load: (engine) => FrozenBert.load(folder, shape, precision, engine),
  };
}
