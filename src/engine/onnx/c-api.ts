// The part of ONNX Runtime's C interface (onnxruntime_c_api.h) that c-session.ts uses. Its Node binding copies every
// output into a new array, where this writes into the arrays that it is given.
import koffi, { type KoffiFunc } from 'koffi';
import { type Pointer, type Word, wordOf, words, wordsAt } from '../ffi.js';
import type { Dtype } from '../graph.js';
import { ONNX_TYPES } from './writer.js';

/** Each function's place in the table, and its number of arguments. Each of those is a pointer or an integer. */
const FUNCTIONS = {
  GetErrorMessage: [2, 1],
  CreateEnv: [3, 3],
  Run: [9, 8],
  CreateSessionOptions: [10, 1],
  DisableMemPattern: [17, 1],
  DisableCpuMemArena: [19, 1],
  SetSessionLogSeverityLevel: [22, 2],
  SetIntraOpNumThreads: [24, 2],
  CreateTensorWithDataAsOrtValue: [49, 7],
  GetTensorMutableData: [51, 2],
  CreateCpuMemoryInfo: [69, 3],
  ReleaseStatus: [93, 1],
  ReleaseSession: [95, 1],
  ReleaseValue: [96, 1],
  ReleaseSessionOptions: [100, 1],
  AddSessionConfigEntry: [130, 3],
  CreateAndRegisterAllocator: [144, 3],
  AddInitializer: [150, 3],
  CreatePrepackedWeightsContainer: [166, 1],
  ReleasePrepackedWeightsContainer: [167, 1],
  CreateSessionFromArrayWithPrepackedWeightsContainer: [169, 6],
  UnregisterAllocator: [177, 2],
  AddExternalInitializers: [210, 4],
} as const;

type Name = keyof typeof FUNCTIONS;

/** The first that has all of the functions above. Later versions only add to the table. */
const API_VERSION = 12;
const [LOG_ERRORS, ARENA_ALLOCATOR, DEFAULT_MEMORY] = [3, 1, 0];

export interface ArrayTensor {
  type: string;
  dims: readonly number[];
  data: unknown;
}

/** Finds the copy that the Node binding has loaded, by its name on Linux. Anywhere else, this throws. */
const library = koffi.load('libonnxruntime.so.1');

function bindFunctions(): Record<Name, KoffiFunc<(...args: bigint[]) => Pointer | null>> {
  const [getApi] = wordsAt(library.func('void *OrtGetApiBase()')(), 1);
  const api: Pointer = koffi.call(getApi, koffi.proto('void *', ['uint32_t']), API_VERSION);
  const bound = Object.entries(FUNCTIONS).map(([name, [place, count]]) => {
    const result = name === 'GetErrorMessage' ? 'const char *' : name.startsWith('Release') ? 'void' : 'void *';
    const prototype = koffi.proto(result, Array(count).fill('uint64_t'));
    return [name, koffi.decode(wordsAt(api, place + 1)[place], prototype)];
  });
  return Object.fromEntries(bound);
}

const functions = bindFunctions();

/** Gives the message of the call's error, if it has one. */
function attempt(name: Name, ...args: Word[]): string | undefined {
  const status = functions[name](...args.map(wordOf));
  if (!status) return undefined;
  const message = String(functions.GetErrorMessage(status));
  functions.ReleaseStatus(status);
  return message;
}

function call(name: Name, ...args: Word[]): void {
  const message = attempt(name, ...args);
  if (message !== undefined) throw new Error(message);
}

/** Calls a function whose last argument receives what it makes. */
function create(name: Name, ...args: Word[]): Pointer {
  const result = words([0]);
  call(name, ...args, result);
  return result[0];
}

function cString(text: string): Buffer {
  return Buffer.from(`${text}\0`);
}

/** A process has one environment, so this is the Node binding's too. */
const env = create('CreateEnv', LOG_ERRORS, cString('acbilstm'));
const memoryInfo = create('CreateCpuMemoryInfo', ARENA_ALLOCATOR, DEFAULT_MEMORY);

/** A value of the runtime's that uses the tensor's own memory. */
function valueOver({ type, dims, data }: ArrayTensor): Pointer {
  const array = data as ArrayBufferView;
  const layout = [words([...dims]), dims.length, ONNX_TYPES[type as Dtype]];
  return create('CreateTensorWithDataAsOrtValue', memoryInfo, array, array.byteLength, ...layout);
}

function copyInto({ data }: ArrayTensor, value: Pointer): void {
  const { buffer, byteOffset, byteLength } = data as ArrayBufferView;
  if (byteLength === 0) return;
  const source = koffi.view(create('GetTensorMutableData', value), byteLength);
  new Uint8Array(buffer, byteOffset, byteLength).set(new Uint8Array(source));
}

/** Something that sessions use together. The first one makes it, and it goes with the last. */
class Shared<Value> {
  private users = 0;
  private value: Value | undefined;

  constructor(
    private readonly make: () => Value,
    private readonly free: (value: Value) => void,
  ) {}

  take(): Value {
    if (this.users === 0) this.value = this.make();
    this.users++;
    return this.value as Value;
  }

  release(): void {
    if (--this.users === 0) this.free(this.value as Value);
  }
}

/** It keeps a step's memory for the next step. Faulting in fresh pages can cost a third of a step. */
const arena = new Shared(
  () => call('CreateAndRegisterAllocator', env, memoryInfo, 0),
  () => attempt('UnregisterAllocator', env, memoryInfo), // Another thread may have.
);

/** The runtime's own layout of each set of constants. A product with a plain input would rearrange it on every call. */
const prepacked = new WeakMap<Record<string, ArrayTensor>, Shared<Pointer>>();

function prepackedOf(constants: Record<string, ArrayTensor>): Shared<Pointer> {
  const container =
    prepacked.get(constants) ??
    new Shared(
      () => create('CreatePrepackedWeightsContainer'),
      (made) => call('ReleasePrepackedWeightsContainer', made),
    );
  prepacked.set(constants, container);
  return container;
}

interface SessionOptions {
  threads: number;
  config: Record<string, string>;
  /** Whether it allocates from the arena. */
  keepsMemory: boolean;
}

function releaseAll(releases: (() => void)[]): void {
  for (const release of releases.splice(0).reverse()) release();
}

/** A session that is dropped unreleased is freed with its object, as the Node binding's are. */
const dropped = new FinalizationRegistry(releaseAll);

/** A compiled graph on the CPU. */
export class CSession {
  private readonly session: Pointer;
  private readonly names: BigUint64Array[];
  /** Undoes what the constructor did, last first. */
  private readonly releases: (() => void)[] = [];

  /** `run` takes the inputs and outputs in the order of their `names`. The runtime reads `constants` where they lie. */
  constructor(
    model: Uint8Array,
    names: Record<'inputs' | 'outputs' | 'constants', string[]>,
    readonly constants: Record<string, ArrayTensor>,
    { threads, config, keepsMemory }: SessionOptions,
  ) {
    this.names = [names.inputs, names.outputs].map((list) => words(list.map(cString)));
    dropped.register(this, this.releases);
    try {
      if (keepsMemory) this.share(arena);
      const container = this.share(prepackedOf(constants));
      const options = this.own(create('CreateSessionOptions'), 'ReleaseSessionOptions');
      call('SetIntraOpNumThreads', options, threads);
      call('SetSessionLogSeverityLevel', options, LOG_ERRORS);
      call('DisableMemPattern', options);
      call('DisableCpuMemArena', options);
      for (const [key, value] of Object.entries({ ...config, use_env_allocators: keepsMemory ? '1' : '0' })) {
        call('AddSessionConfigEntry', options, cString(`session.${key}`), cString(value));
      }
      for (const name of names.constants) {
        const value = this.own(valueOver(constants[name]), 'ReleaseValue');
        // The first call stands in for the model's missing data, and the second lets sessions share the packed copy.
        call('AddExternalInitializers', options, words([cString(name)]), words([value]), 1);
        call('AddInitializer', options, cString(name), value);
      }
      const given = [env, model, model.length, options, container];
      this.session = this.own(
        create('CreateSessionFromArrayWithPrepackedWeightsContainer', ...given),
        'ReleaseSession',
      );
    } catch (error) {
      this.release();
      throw error;
    }
  }

  /** Fills the outputs' arrays. The `staged` ones are left alone until the graph has ended, and take a copy. */
  run(inputs: ArrayTensor[], outputs: ArrayTensor[], staged: Set<ArrayTensor>): void {
    // The runtime allocates an output that is given as null.
    const values = words([], inputs.length + outputs.length);
    const results = values.subarray(inputs.length);
    try {
      for (const [index, tensor] of inputs.entries()) values[index] = valueOver(tensor);
      for (const [index, tensor] of outputs.entries()) if (!staged.has(tensor)) results[index] = valueOver(tensor);
      const [inputNames, outputNames] = this.names;
      call('Run', this.session, 0, inputNames, values, inputs.length, outputNames, outputs.length, results);
      for (const [index, tensor] of outputs.entries()) if (staged.has(tensor)) copyInto(tensor, results[index]);
    } finally {
      for (const value of values) call('ReleaseValue', value);
    }
  }

  release(): void {
    releaseAll(this.releases);
  }

  private own(made: Pointer, release: Name): Pointer {
    this.releases.push(() => call(release, made));
    return made;
  }

  private share<Value>(shared: Shared<Value>): Value {
    const value = shared.take();
    this.releases.push(() => shared.release());
    return value;
  }
}
