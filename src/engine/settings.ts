import { z } from 'zod';

export const engineSettings = z.strictObject({
  engine: z
    .enum(['onnx', 'tensorflow'])
    .default('onnx')
    .describe('`onnx` compiles each step for ONNX Runtime. `tensorflow` needs `@tensorflow/tfjs-node-gpu`.'),
  device: z
    .enum(['auto', 'cpu', 'webgpu', 'cuda', 'dml'])
    .default('auto')
    .describe('Where networks run. `auto` takes a real GPU that works, else the CPU.'),
  threads: z.int().min(1).max(1024).optional().describe('CPU threads. Left out: one for each core, up to 16.'),
});

export type EngineSettings = z.output<typeof engineSettings>;
