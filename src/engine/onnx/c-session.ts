// A graph on the CPU through ONNX Runtime's C interface, for the two things that its Node binding cannot do: updating
// state in place, and sharing int8 matrices between graphs in the layout that the product reads.
import { setImmediate } from 'node:timers/promises';
import { isMainThread } from 'node:worker_threads';
import type * as Ort from 'onnxruntime-web';
import { sizeOf } from '../../support/arrays.js';
import type { Dtype, Graph, ValueType } from '../graph.js';
import { UPDATE } from '../step-graph.js';
import { isSameType, overwritingUpdates, storedNameOf } from './in-place.js';
import { lower } from './lower.js';
import type { Constants, Session } from './targets.js';

const ARRAYS = { float32: Float32Array, float16: Uint16Array, int32: Int32Array, int8: Int8Array, bool: Uint8Array };
/** With fewer updated weights and fewer constant ones than this, a graph gains nothing from the C interface. */
const FEWEST_WEIGHTS = 2 ** 16;

/** Only these are written over. Any other stored tensor is an array of the caller's. */
const madeHere = new WeakSet<Ort.Tensor>();

/**
 * Undefined where the C interface would not help, or cannot be reached. An update that was written in place is the tensor
 * that was fed.
 */
export async function openCSession(
  graph: Graph,
  constants: Constants,
  ort: typeof Ort,
  threads: number,
  config: Record<string, string>,
): Promise<Session | undefined> {
  const outputNames = Object.keys(graph.outputs);
  const updated = outputNames.filter((name) => name.startsWith(UPDATE));
  const constantNames = Object.keys(graph.inputs).filter((name) => name in constants);
  const areMany = (types: ValueType[]): boolean =>
    types.reduce((sum, { shape }) => sum + sizeOf(shape), 0) >= FEWEST_WEIGHTS;
  const isTraining = areMany(updated.map((name) => graph.outputs[name]));
  // The Node binding frees the sessions of a worker thread that ends, and nothing would free these.
  const isPrepacked = isMainThread && areMany(constantNames.map((name) => graph.inputs[name]));
  if (!isTraining && !isPrepacked) return undefined;
  const api = process.platform === 'linux' ? await import('./c-api.js').catch(() => undefined) : undefined;
  if (!api) return undefined;
  const inputNames = Object.keys(graph.inputs).filter((name) => !(name in constants));
  const names = { inputs: inputNames, outputs: outputNames, constants: constantNames };
  const session = new api.CSession(lower(graph, constantNames), names, constants, {
    threads,
    config,
    keepsMemory: isTraining,
  });
  const overwriting = updated.length > 0 ? overwritingUpdates(graph) : new Set<string>();

  /** The stored tensor that an update goes into, if there is one. */
  function replacedBy(name: string, feeds: Record<string, Ort.Tensor>): Ort.Tensor | undefined {
    const stored = name.startsWith(UPDATE) ? feeds[storedNameOf(name)] : undefined;
    if (!stored || !madeHere.has(stored)) return undefined;
    return isSameType({ dtype: stored.type as Dtype, shape: [...stored.dims] }, graph.outputs[name])
      ? stored
      : undefined;
  }

  function allocate({ dtype, shape }: ValueType): Ort.Tensor {
    const tensor = new ort.Tensor(dtype, new ARRAYS[dtype](sizeOf(shape)), shape);
    madeHere.add(tensor);
    return tensor;
  }

  return {
    // A stored tensor that the graph only replaces is fed too, for its memory.
    inputNames: [...inputNames, ...updated.map(storedNameOf)],
    async run(feeds) {
      await setImmediate(); // The call blocks, so signals and timers get their turn first.
      const staged = new Set<Ort.Tensor>();
      const outputs = outputNames.map((name) => {
        const stored = replacedBy(name, feeds);
        if (stored && !overwriting.has(name)) staged.add(stored);
        return stored ?? allocate(graph.outputs[name]);
      });
      const inputs = inputNames.map((name) => feeds[name]);
      session.run(inputs, outputs, staged);
      return Object.fromEntries(outputNames.map((name, index) => [name, outputs[index]]));
    },
    release: async () => session.release(),
  };
}
