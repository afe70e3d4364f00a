import type { InferenceSession, Tensor } from 'onnxruntime-web';
import { type HostTensor, mapValues, prefixed, type Weights, withPrefix } from '../support/arrays.js';
import type { HostTensors, Program, StepFunction, Store, Tensors } from './engine.js';
import { type Dtype, formatType, type Graph, type ValueType } from './graph.js';
import { lower } from './lower.js';
import type { Target } from './targets.js';
import { trace } from './trace.js';

type OrtTensors = Record<string, Tensor>;

// One graph's inputs and outputs need names of their own.
const INPUT = 'input:';
const STORED = 'stored:';
const OUTPUT = 'output:';
const UPDATE = 'update:';

function typeOf(tensor: Tensor): ValueType {
  return { shape: [...tensor.dims], dtype: tensor.type as Dtype };
}

function toHost(tensor: Tensor): HostTensor<Float32Array> {
  return { shape: [...tensor.dims], data: tensor.data as Float32Array };
}

/** Compiles functions to ONNX graphs. Stored tensors are inputs of each graph, so all graphs share one copy. */
export class OnnxStore implements Store {
  private stored: OrtTensors = {};
  private readonly sessions: Promise<InferenceSession>[] = [];

  private constructor(private readonly target: Target) {}

  static async create(target: Target, tensors: HostTensors): Promise<OnnxStore> {
    const store = new OnnxStore(target);
    store.stored = store.toOrt(tensors);
    if (target.keepsOutputs) store.stored = await store.copy(store.stored, UPDATE);
    return store;
  }

  compile(fn: StepFunction): Program {
    const flat = (tensors: Tensors): Tensors => {
      const { outputs, updates = {} } = fn(withPrefix(INPUT, tensors), withPrefix(STORED, tensors));
      return { ...prefixed(OUTPUT, outputs), ...prefixed(UPDATE, updates) };
    };
    const byShapes = new Map<string, Promise<InferenceSession>>();
    return async (hostInputs) => {
      const inputs = this.toOrt(hostInputs);
      const feeds = (): OrtTensors => ({ ...prefixed(INPUT, inputs), ...prefixed(STORED, this.stored) });
      const shapes = JSON.stringify(mapValues(inputs, (input) => formatType(typeOf(input))));
      let loading = byShapes.get(shapes);
      if (!loading) {
        loading = this.load(trace(flat, mapValues(feeds(), typeOf), { unroll: this.target.device !== 'cpu' }));
        byShapes.set(shapes, loading);
        this.sessions.push(loading);
      }
      const session = await loading;
      const available = feeds();
      const results = await session.run(Object.fromEntries(session.inputNames.map((name) => [name, available[name]])));
      for (const [name, tensor] of Object.entries(withPrefix(UPDATE, results))) {
        this.stored[name].dispose();
        this.stored[name] = tensor;
      }
      return mapValues(withPrefix(OUTPUT, results), toHost);
    };
  }

  async read(names: string[]): Promise<Weights> {
    const tensors = Object.fromEntries(names.map((name) => [name, this.stored[name]]));
    return mapValues(this.target.keepsOutputs ? await this.copy(tensors, OUTPUT) : tensors, toHost);
  }

  async dispose(): Promise<void> {
    for (const tensor of Object.values(this.stored)) tensor.dispose();
    this.stored = {};
    for (const result of await Promise.allSettled(this.sessions.splice(0))) {
      if (result.status === 'fulfilled') await result.value.release();
    }
  }

  private toOrt(tensors: HostTensors): OrtTensors {
    return mapValues(tensors, ({ data, shape }) => new this.target.ort.Tensor(data as Float32Array, shape));
  }

  private load(graph: Graph): Promise<InferenceSession> {
    return this.target.load(lower(graph), Object.keys(prefixed(UPDATE, withPrefix(UPDATE, graph.outputs))));
  }

  /** Moves tensors to or from the device through a graph: `Tensor.getData` aborts the process on WebGPU. */
  private async copy(tensors: OrtTensors, to: typeof UPDATE | typeof OUTPUT): Promise<OrtTensors> {
    if (Object.keys(tensors).length === 0) return {};
    const feeds = prefixed(INPUT, tensors);
    const identity = (inputs: Tensors): Tensors => prefixed(to, withPrefix(INPUT, inputs));
    const session = await this.load(trace(identity, mapValues(feeds, typeOf), { unroll: false }));
    try {
      return withPrefix(to, await session.run(feeds));
    } finally {
      await session.release();
    }
  }
}
