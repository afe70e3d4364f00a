// What an exported network needs besides its checkpoint, so that it opens with no hub and no plugin of a model.

import type { ValueType } from '../../engine/graph.js';
import { models } from '../../models/registry.js';
import { storeModel } from '../../models/stored-model.js';
import { MODEL_GRAPH, NETWORK } from '../../storage/checkpoint-files.js';
import { NoGraph } from '../../support/errors.js';
import { typeOf } from '../../support/plugins.js';
import type { Network } from '../../training/network/network.js';
import { bundleEncoder } from '../bundle-encoder.js';
import type { Bundle } from '../classifier.js';

export async function bundleNetwork(
  network: Network,
  weights: Record<string, ValueType>,
  folder: string,
): Promise<Bundle> {
  const bundle = await bundleEncoder(network, NETWORK, folder);
  if (models.builtIn.some((definition) => typeOf(definition) === network.settings.model.type)) return bundle;
  try {
    bundle.files[MODEL_GRAPH] = storeModel(network.model, weights, network.size);
  } catch (error) {
    // With no graph, the export still opens with the plugin, and says that it needs it.
    if (!(error instanceof NoGraph)) throw error;
  }
  return bundle;
}
