import { acbilstm } from './acbilstm.js';
import type { Model, ModelSize } from './model.js';
import type { ModelSettings } from './settings.js';

type Builders = { [Settings in ModelSettings as Settings['type']]: (settings: Settings, size: ModelSize) => Model };

const builders: Builders = { acbilstm };

export function buildModel(settings: ModelSettings, size: ModelSize): Model {
  return builders[settings.type](settings, size);
}
