import type * as Ort from 'onnxruntime-web';
import type { Engine } from './engine.js';

export type Device = Engine['device'];

export interface Runtime {
  kind: 'native' | 'wasm';
  ort: typeof Ort;
}

/** One build of ONNX Runtime on one device. */
export interface Target extends Runtime {
  device: Device;
  /** Whether outputs can stay in the device's memory, to be fed to the next call. */
  keepsOutputs: boolean;
  load(model: Uint8Array, keptOutputs: string[]): Promise<Ort.InferenceSession>;
}

export async function nativeRuntime(): Promise<Runtime> {
  // The package is optional, and the name is hidden from the compiler so that a checkout builds without it.
  const name = 'onnxruntime-node';
  return { kind: 'native', ort: await import(name) };
}

export async function wasmRuntime(threads: number): Promise<Runtime> {
  const ort = await import('onnxruntime-web');
  ort.env.wasm.numThreads = threads;
  return { kind: 'wasm', ort };
}

export function targetOf(runtime: Runtime, device: Device, threads: number): Target {
  const keepsOutputs = device === 'webgpu';
  const load = (model: Uint8Array, keptOutputs: string[]): Promise<Ort.InferenceSession> =>
    runtime.ort.InferenceSession.create(model, {
      executionProviders: [runtime.kind === 'wasm' ? 'wasm' : device],
      intraOpNumThreads: threads,
      logSeverityLevel: 3,
      enableCpuMemArena: process.env.ARENA === '1',
      enableMemPattern: process.env.PATTERN === '1',
      ...(process.env.PROFILE && { enableProfiling: true, profileFilePrefix: process.env.PROFILE }),
      extra: {
        session: {
          // Each graph has its own threads, and those of an idle graph must not spin.
          force_spinning_stop: '1',
          // Adam's moments decay into denormal numbers, which are many times slower.
          set_denormal_as_zero: '0',
          ...(process.env.NOCPU && { disable_cpu_ep_fallback: '1' }),
        },
      },
      ...(keepsOutputs &&
        keptOutputs.length > 0 && {
          preferredOutputLocation: Object.fromEntries(keptOutputs.map((name) => [name, 'gpu-buffer' as const])),
        }),
    });
  return { ...runtime, device, keepsOutputs, load };
}
