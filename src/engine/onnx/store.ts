import type { Tensor } from 'onnxruntime-web';
import { type HostTensor, mapValues, prefixed, type Weights, withPrefix } from '../../support/arrays.js';
import type { HostTensors, Program, StepFunction, Store } from '../engine.js';
import { type Dtype, formatType, type ValueType } from '../graph.js';
import { INPUT, OUTPUT, STORED, traceStep, UPDATE } from '../step-graph.js';
import type { Constants, Session, Target } from './targets.js';

type OrtTensors = Record<string, Tensor>;
/** Gives the outputs and the updates, under their prefixes. It is compiled for each set of types on first use. */
type Runner = (inputs: OrtTensors) => Promise<OrtTensors>;

function typeOf(tensor: Tensor): ValueType {
  return { shape: [...tensor.dims], dtype: tensor.type as Dtype };
}

function toHost(tensor: Tensor): HostTensor<Float32Array> {
  return { shape: [...tensor.dims], data: tensor.data as Float32Array };
}

const { port1: closedPort } = new MessageChannel();
closedPort.close();

/** Handing a buffer to a closed port frees it now. The garbage collector would take several steps to get to it. */
function free(tensor: Tensor): void {
  if (tensor.location === 'cpu') closedPort.postMessage(null, [(tensor.data as Float32Array).buffer as ArrayBuffer]);
  tensor.dispose();
}

/** Compiles functions to ONNX graphs. Stored tensors are inputs of each graph, so all graphs share one copy. */
export class OnnxStore implements Store {
  private stored: OrtTensors;
  /** The stored int8 matrices, which never train. */
  private constants: Constants;
  /** The stored tensors that a graph made. The others are the caller's arrays. */
  private readonly owned = new Set<Tensor>();
  /** None is released early: releasing the session that made a GPU buffer aborts the buffer's next user. */
  private readonly sessions: Promise<Session>[] = [];
  /** `Tensor.getData` aborts the process on WebGPU, so reading goes through a graph. */
  private readonly download = this.runner((inputs) => ({ outputs: inputs }));

  private constructor(
    private readonly target: Target,
    tensors: HostTensors,
  ) {
    this.stored = this.toOrt(tensors);
    const matrices = Object.entries(this.stored).filter(([, { type }]) => type === 'int8');
    this.constants = prefixed(STORED, Object.fromEntries(matrices));
  }

  static async create(target: Target, tensors: HostTensors): Promise<OnnxStore> {
    const store = new OnnxStore(target, tensors);
    if (target.keepsOutputs && Object.keys(tensors).length > 0) {
      await store.compile((_, stored) => ({ outputs: {}, updates: stored }))({});
    }
    return store;
  }

  compile(fn: StepFunction): Program {
    const run = this.runner(fn);
    return async (inputs) => {
      const results = await run(this.toOrt(inputs));
      for (const [name, tensor] of Object.entries(withPrefix(UPDATE, results))) {
        if (tensor === this.stored[name]) continue; // It was updated in place.
        if (this.owned.delete(this.stored[name])) free(this.stored[name]);
        this.owned.add(tensor);
        this.stored[name] = tensor;
      }
      return mapValues(withPrefix(OUTPUT, results), toHost);
    };
  }

  async read(names: string[]): Promise<Weights> {
    const tensors = Object.fromEntries(names.map((name) => [name, this.stored[name]]));
    if (this.target.keepsOutputs) return mapValues(withPrefix(OUTPUT, await this.download(tensors)), toHost);
    return mapValues(tensors, (tensor) => ({ shape: [...tensor.dims], data: toHost(tensor).data.slice() }));
  }

  async dispose(): Promise<void> {
    for (const tensor of this.owned) free(tensor);
    this.owned.clear();
    this.stored = {};
    this.constants = {};
    for (const result of await Promise.allSettled(this.sessions.splice(0))) {
      if (result.status === 'fulfilled') await result.value.release();
    }
  }

  private toOrt(tensors: HostTensors): OrtTensors {
    return mapValues(tensors, ({ data, shape }) => new this.target.ort.Tensor(data as Float32Array, shape));
  }

  private runner(fn: StepFunction): Runner {
    const byTypes = new Map<string, Promise<Session>>();
    return async (inputs) => {
      const feeds = { ...prefixed(INPUT, inputs), ...prefixed(STORED, this.stored) };
      const types = JSON.stringify(mapValues(inputs, (input) => formatType(typeOf(input))));
      const loading = byTypes.get(types) ?? this.load(fn, mapValues(inputs, typeOf));
      byTypes.set(types, loading);
      const session = await loading;
      return session.run(Object.fromEntries(session.inputNames.map((name) => [name, feeds[name]])));
    };
  }

  private load(fn: StepFunction, types: Record<string, ValueType>): Promise<Session> {
    // A GPU would hand a loop's state to the CPU and back at every step.
    const isCpu = this.target.device === 'cpu';
    const graph = traceStep(fn, types, mapValues(this.stored, typeOf), { unroll: !isCpu, winograd: isCpu });
    const keptOutputs = Object.keys(graph.outputs).filter((name) => name.startsWith(UPDATE));
    const loading = this.target.load(graph, keptOutputs, this.constants);
    this.sessions.push(loading);
    return loading;
  }
}
