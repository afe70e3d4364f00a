import { availableParallelism } from 'node:os';
import type { Reporter } from '../support/reporter.js';
import type { Engine } from './engine.js';
import { OnnxStore } from './onnx-store.js';
import type { EngineSettings } from './settings.js';
import { nativeRuntime, targetOf } from './targets.js';

export async function openEngine(settings: EngineSettings, _reporter: Reporter): Promise<Engine> {
  const threads = settings.threads ?? Math.min(availableParallelism(), 16);
  const device = settings.device === 'auto' ? 'cpu' : settings.device;
  const target = targetOf(await nativeRuntime(), device, threads);
  return { description: 'x', device, store: (tensors) => OnnxStore.create(target, tensors) };
}
