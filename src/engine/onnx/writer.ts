import { create, type MessageInitShape, toBinary } from '@bufbuild/protobuf';
import {
  type AttributeProtoSchema,
  AttributeProto_AttributeType as AttributeType,
  TensorProto_DataLocation as DataLocation,
  TensorProto_DataType as DataType,
  type GraphProtoSchema,
  ModelProtoSchema,
  type NodeProtoSchema,
  type TensorProtoSchema,
  type ValueInfoProtoSchema,
} from 'onnx-buf';
import { bytesOf } from '../../support/arrays.js';
import { toHalf } from '../../support/half.js';
import { type Extent, type Formula, factorsOf } from '../extents.js';
import type { Dtype } from '../graph.js';

export type OnnxGraph = MessageInitShape<typeof GraphProtoSchema>;

/** A plain number is an integer. */
type OnnxAttrs = Record<string, number | number[] | string | { float: number } | { graph: OnnxGraph }>;

type OnnxNode = MessageInitShape<typeof NodeProtoSchema>;
type OnnxTensor = MessageInitShape<typeof TensorProtoSchema>;
export type OnnxDtype = Dtype | 'int64' | 'uint8';

/** An extent that is a name is declared by it. */
export interface OnnxType {
  shape: (Extent | string)[];
  dtype: OnnxDtype;
}

/** Where a tensor's bytes lie, in a file beside the model. */
export interface ExternalData {
  location: string;
  offset?: number;
  length?: number;
}

/** The domain of ONNX Runtime's own operators. Write one as `com.microsoft.Name`. */
const CONTRIB = 'com.microsoft';
export const OPSET = 20;

export const ONNX_TYPES: Record<OnnxDtype, DataType> = {
  float32: DataType.FLOAT,
  float16: DataType.FLOAT16,
  int32: DataType.INT32,
  int64: DataType.INT64,
  int8: DataType.INT8,
  uint8: DataType.UINT8,
  bool: DataType.BOOL,
};

function encode(values: ArrayLike<number>, dtype: OnnxDtype): Uint8Array<ArrayBuffer> {
  if (dtype === 'int64') return new Uint8Array(BigInt64Array.from(Array.from(values, BigInt)).buffer);
  if (dtype === 'float16') return bytesOf(toHalf(Float32Array.from(values))) as Uint8Array<ArrayBuffer>;
  const Kind = { float32: Float32Array, int32: Int32Array, int8: Int8Array, uint8: Uint8Array, bool: Uint8Array }[
    dtype
  ];
  return bytesOf(new Kind(values)) as Uint8Array<ArrayBuffer>;
}

function attribute(name: string, value: OnnxAttrs[string]): MessageInitShape<typeof AttributeProtoSchema> {
  if (typeof value === 'number') return { name, type: AttributeType.INT, i: BigInt(value) };
  if (typeof value === 'string') return { name, type: AttributeType.STRING, s: new TextEncoder().encode(value) };
  if (Array.isArray(value)) return { name, type: AttributeType.INTS, ints: value.map(BigInt) };
  if ('float' in value) return { name, type: AttributeType.FLOAT, f: value.float };
  return { name, type: AttributeType.GRAPH, g: value.graph };
}

function declaration([name, { shape, dtype }]: [string, OnnxType]): MessageInitShape<typeof ValueInfoProtoSchema> {
  const dim = shape.map((extent) => {
    if (typeof extent === 'number') return { value: { case: 'dimValue' as const, value: BigInt(extent) } };
    return typeof extent === 'object' ? {} : { value: { case: 'dimParam' as const, value: extent } };
  });
  return { name, type: { value: { case: 'tensorType', value: { elemType: ONNX_TYPES[dtype], shape: { dim } } } } };
}

/** Builds one ONNX graph. Values are known by name. */
export class OnnxWriter {
  /** For an open graph: gives each named size, as a list of one int64. */
  readonly sizes: Record<string, () => string> = {};
  private readonly nodes: OnnxNode[] = [];
  private readonly initializers: OnnxTensor[] = [];
  private readonly written = new Map<string, string>();
  private nextName = 0;

  /** `isPortable` keeps to the standard's operators, for other runtimes. A subgraph sees the names of its `parent`. */
  constructor(
    readonly isPortable = false,
    private readonly parent?: OnnxWriter,
  ) {}

  subgraph(): OnnxWriter {
    return new OnnxWriter(this.isPortable, this);
  }

  freshName(): string {
    return this.parent?.freshName() ?? `%${this.nextName++}`;
  }

  node(op: string, input: string[], attrs: OnnxAttrs, output: string[]): string[] {
    const domain = op.startsWith(CONTRIB) ? CONTRIB : '';
    const opType = domain ? op.slice(CONTRIB.length + 1) : op;
    const attributes = Object.entries(attrs).map(([name, value]) => attribute(name, value));
    this.nodes.push({
      name: `${opType}${output[0]}`,
      opType,
      domain,
      input,
      output: [...output],
      attribute: attributes,
    });
    return output;
  }

  op(op: string, inputs: string[], attrs: OnnxAttrs = {}): string {
    return this.ops(op, inputs, attrs, 1)[0];
  }

  ops(op: string, inputs: string[], attrs: OnnxAttrs, count: number): string[] {
    const outputs = Array.from({ length: count }, () => this.freshName());
    return this.node(op, inputs, attrs, outputs);
  }

  /** Renames an output of the latest node, which nothing has read yet. False if `name` is not one. */
  renameLatest(name: string, to: string): boolean {
    const outputs = this.nodes.at(-1)?.output ?? [];
    const isLatest = outputs.includes(name);
    if (isLatest) outputs[outputs.indexOf(name)] = to;
    return isLatest;
  }

  /** Equal constants are stored once. */
  constant(values: ArrayLike<number>, shape: number[], dtype: OnnxDtype): string {
    const data = encode(values, dtype);
    const key = `${dtype}[${shape}]${Buffer.from(data).toString('latin1')}`;
    return this.once(key, () => this.weight(this.freshName(), shape, dtype, data));
  }

  /** A constant under its own name, held in the model or beside it. */
  weight(name: string, shape: number[], dtype: OnnxDtype, data: Uint8Array | ExternalData): string {
    const content =
      data instanceof Uint8Array
        ? { rawData: data }
        : {
            dataLocation: DataLocation.EXTERNAL,
            externalData: Object.entries(data).map(([key, value]) => ({ key, value: String(value) })),
          };
    this.initializers.push({ name, dims: shape.map(BigInt), dataType: ONNX_TYPES[dtype], ...content } as OnnxTensor);
    return name;
  }

  scalar(value: number, dtype: OnnxDtype = 'float32'): string {
    return this.constant([value], [], dtype);
  }

  /** A list of axes or extents. Formulas are computed once, outside any loop. */
  ints(values: Extent[]): string {
    if (values.every((value) => typeof value === 'number')) return this.constant(values, [values.length], 'int64');
    if (this.parent) return this.parent.ints(values);
    return this.once(JSON.stringify(values), () => {
      if (values.length === 1) return this.formula(values[0] as Formula);
      const parts = values.map((value) => this.ints([value]));
      return this.op('Concat', parts, { axis: 0 });
    });
  }

  finish(inputs: [string, OnnxType][], outputs: [string, OnnxType][]): OnnxGraph {
    return {
      name: `graph${this.freshName()}`,
      node: this.nodes,
      initializer: this.initializers,
      input: inputs.map(declaration),
      output: outputs.map(declaration),
    };
  }

  private formula(formula: Formula): string {
    const terms = Object.entries(formula).map(([product, factor]) => {
      const sizes = factorsOf(product).map((name) => this.sizes[name]());
      const factors = factor === 1 && sizes.length > 0 ? sizes : [...sizes, this.ints([factor])];
      return factors.reduce((left, right) => this.op('Mul', [left, right]));
    });
    return terms.reduce((left, right) => this.op('Add', [left, right]));
  }

  private once(key: string, write: () => string): string {
    if (!this.written.has(key)) this.written.set(key, write());
    return this.written.get(key) as string;
  }
}

export function serialise(graph: OnnxGraph, isPortable = false, metadata: Record<string, string> = {}): Uint8Array {
  const opsetImport = [
    { domain: '', version: BigInt(OPSET) },
    ...(isPortable ? [] : [{ domain: CONTRIB, version: 1n }]),
  ];
  const metadataProps = Object.entries(metadata).map(([key, value]) => ({ key, value }));
  return toBinary(
    ModelProtoSchema,
    create(ModelProtoSchema, { irVersion: 9n, producerName: 'acbilstm', opsetImport, metadataProps, graph }),
  );
}
