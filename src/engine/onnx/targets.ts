import type * as Ort from 'onnxruntime-web';
import type { Device } from '../engine.js';
import type { Graph } from '../graph.js';
import { openCSession } from './c-session.js';
import { withCures } from './failures.js';
import { lower } from './lower.js';
import { canBind, limitCheck } from './webgpu-check.js';
import { fitToWebGpu } from './webgpu-fit.js';

export interface Runtime {
  kind: 'native' | 'wasm';
  ort: typeof Ort;
}

/** Inputs that are the same in every call. Graphs that are given one such object may share what they make of it. */
export type Constants = Record<string, Ort.Tensor>;

/** A compiled graph. */
export interface Session {
  readonly inputNames: readonly string[];
  run(feeds: Record<string, Ort.Tensor>): Promise<Record<string, Ort.Tensor>>;
  release(): Promise<void>;
}

/** Each graph has its own threads, and those of an idle graph must not spin. */
const SESSION_CONFIG = { force_spinning_stop: '1' };

/** One build of ONNX Runtime on one device. */
export interface Target extends Runtime {
  device: Device;
  /** Whether outputs can stay in the device's memory, to be fed to the next call. */
  keepsOutputs: boolean;
  /** Compiles a traced graph. `keptOutputs` are those that stay there. A GPU's failures are `UserError`s. */
  load(graph: Graph, keptOutputs: string[], constants?: Constants): Promise<Session>;
}

export async function nativeRuntime(): Promise<Runtime> {
  process.env.ORT_DISABLE_TELEMETRY ??= '1';
  // The package is optional, and its name is hidden from the compiler so that a checkout builds without it.
  const name = 'onnxruntime-node';
  return { kind: 'native', ort: await import(name) };
}

/** A process gets the threads that it first asks for. */
export async function wasmRuntime(threads: number): Promise<Runtime> {
  const ort = await import('onnxruntime-web');
  ort.env.wasm.numThreads = threads;
  return { kind: 'wasm', ort };
}

export function targetOf(runtime: Runtime, device: Device, threads: number): Target {
  const keepsOutputs = device === 'webgpu';
  // The provider logs a failed allocation with a native stack, before the run fails in its turn.
  if (device === 'webgpu') runtime.ort.env.logLevel = 'fatal';
  const open = (model: Uint8Array, keptOutputs: string[] = []): Promise<Ort.InferenceSession> => {
    const session: Record<string, string> = { ...SESSION_CONFIG };
    const options: Ort.InferenceSession.SessionOptions = {
      executionProviders: [runtime.kind === 'wasm' ? 'wasm' : device],
      intraOpNumThreads: threads,
      // An error is thrown as well as logged, and a GPU's is reworded.
      logSeverityLevel: device === 'cpu' ? 3 : 4,
      // Each graph would keep an arena of its own. With a graph for each length, that doubles the memory and gains nothing.
      enableCpuMemArena: false,
      enableMemPattern: false,
      extra: { session },
    };
    if (keepsOutputs) {
      // A node on the CPU would copy its tensors across twice, silently.
      session.disable_cpu_ep_fallback = '1';
      if (keptOutputs.length > 0) {
        options.preferredOutputLocation = Object.fromEntries(keptOutputs.map((name) => [name, 'gpu-buffer' as const]));
      }
    }
    const loading = runtime.ort.InferenceSession.create(model, options);
    return device === 'cpu' ? loading : withCures(loading, device);
  };
  const checkLimits = limitCheck((bytes) => canBind(bytes, runtime.ort, open));
  const load: Target['load'] = async (graph, keptOutputs, constants = {}) => {
    if (device === 'cpu' && runtime.kind === 'native') {
      const session = await openCSession(graph, constants, runtime.ort, threads, SESSION_CONFIG);
      if (session) return session;
    }
    if (device !== 'webgpu') return open(lower(graph), keptOutputs);
    const fitted = fitToWebGpu(graph);
    await checkLimits(fitted);
    return open(lower(fitted), keptOutputs);
  };
  return { ...runtime, device, keepsOutputs, load };
}
