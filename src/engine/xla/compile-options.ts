import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { struct } from './pjrt.js';
import type { PluginFiles } from './plugin-files.js';

/** Fields of XLA's `DebugOptions`. Unlike one in `XLA_FLAGS`, an unknown one here is an error and not an abort. */
export type CompilerFlags = Record<string, string | boolean | number>;

// The CPU plugin multiplies bf16 as fp32, and would drop the rounding as needless.
const CPU_FLAGS = { xla_allow_excess_precision: false };
const CUDA_FLAGS = {
  // An exact resume needs this. With it, XLA takes the first kernel that fits a product and does not time the others.
  xla_gpu_exclude_nondeterministic_ops: true,
  // That choice is a good one only from cuBLAS, which ranks its kernels. With Triton's, the plugin 0.11.2 may find none.
  xla_gpu_enable_triton_gemm: false,
};

/** A flag that `XLA_FLAGS` names is left to that. */
export function compilerFlags({ platform, cudaFolder }: PluginFiles): CompilerFlags {
  const ours =
    platform === 'cpu' ? CPU_FLAGS : { ...CUDA_FLAGS, ...(cudaFolder && { xla_gpu_cuda_data_dir: cudaFolder }) };
  return Object.fromEntries(Object.entries(ours).filter(([name]) => !process.env.XLA_FLAGS?.includes(`--${name}`)));
}

/** A `CompileOptionsProto` for one device. */
function encodeOptions(flags: CompilerFlags): Uint8Array {
  const writer = new BinaryWriter();
  const integer = (field: number, value: number): BinaryWriter => writer.tag(field, WireType.Varint).int64(value);
  const open = (field: number): BinaryWriter => writer.tag(field, WireType.LengthDelimited).fork();
  open(3); // executable_build_options
  integer(1, -1); // device_ordinal. Left at 0, it would name the first card even where the client has another.
  integer(4, 1); // num_replicas
  integer(5, 1); // num_partitions
  writer.join();
  for (const [name, value] of Object.entries(flags)) {
    open(7).tag(1, WireType.LengthDelimited).string(name); // env_option_overrides
    open(2);
    if (typeof value === 'string') writer.tag(1, WireType.LengthDelimited).string(value);
    else integer(typeof value === 'boolean' ? 2 : 3, Number(value));
    writer.join().join();
  }
  return writer.finish();
}

/** The arguments that PJRT's two ways of compiling share. `module` is StableHLO text. */
export function compileArguments(
  module: string,
  flags: CompilerFlags,
): { program: BigUint64Array; options: Uint8Array; optionsSize: number } {
  const [code, format, options] = [Buffer.from(module), Buffer.from('mlir'), encodeOptions(flags)];
  return { program: struct([code, code.length, format, format.length]), options, optionsSize: options.length };
}
