import { UserError } from '../../support/errors.js';
import type { Context, Encoder } from '../encoder.js';
import { FrozenEncoder, fittingTokenizer, locatePretrained, type PretrainedState } from '../frozen-encoder.js';
import type { BertSettings } from '../settings.js';
import { FrozenBert } from './frozen.js';
import { readBertShape } from './pretrained.js';

export async function openBert(settings: BertSettings, context: Context, saved?: PretrainedState): Promise<Encoder> {
  const { model, precision } = settings;
  const { folder, state } = await locatePretrained(settings, context.reporter, saved);
  const full = await readBertShape(folder);
  const layers = settings.layers ?? full.layers;
  if (layers > full.layers)
    throw new UserError(`encoder.layers is ${layers}, but ${model} has ${full.layers}. Lower it.`);
  const shape = { ...full, layers };
  return new FrozenEncoder(
    {
      label: `${model} (${layers} layer${layers === 1 ? '' : 's'}, ${precision})`,
      identity: { weights: state.weightsSha256, shape, precision },
      width: shape.width,
      state,
      tokenizer: await fittingTokenizer(settings, folder, shape),
      load: () => FrozenBert.load(folder, shape, precision, context.engine),
    },
    context,
    saved,
  );
}
