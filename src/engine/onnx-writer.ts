import { create, type MessageInitShape, toBinary } from '@bufbuild/protobuf';
import {
  type AttributeProtoSchema,
  AttributeProto_AttributeType as AttributeType,
  TensorProto_DataType as DataType,
  type GraphProtoSchema,
  ModelProtoSchema,
  type NodeProtoSchema,
  type TensorProtoSchema,
  type ValueInfoProtoSchema,
} from 'onnx-buf';
import { bytesOf } from '../support/arrays.js';
import type { Dtype, ValueType } from './graph.js';

export type OnnxGraph = MessageInitShape<typeof GraphProtoSchema>;

/** A plain number is an integer. */
export type OnnxAttrs = Record<string, number | number[] | string | { float: number } | { graph: OnnxGraph }>;

type OnnxDtype = Dtype | 'int64' | 'uint8';

/** The domain of ONNX Runtime's own operators. Write one as `com.microsoft.Name`. */
const CONTRIB = 'com.microsoft';
const OPSET = 20n;

export const ONNX_TYPES: Record<OnnxDtype, DataType> = {
  float32: DataType.FLOAT,
  int32: DataType.INT32,
  int64: DataType.INT64,
  int8: DataType.INT8,
  uint8: DataType.UINT8,
  bool: DataType.BOOL,
};

function encode(values: ArrayLike<number>, dtype: OnnxDtype): Uint8Array<ArrayBuffer> {
  if (dtype === 'int64') return new Uint8Array(BigInt64Array.from(Array.from(values, BigInt)).buffer);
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

function declaration([name, { shape, dtype }]: [string, ValueType]): MessageInitShape<typeof ValueInfoProtoSchema> {
  const dim = shape.map((extent) => ({ value: { case: 'dimValue' as const, value: BigInt(extent) } }));
  return { name, type: { value: { case: 'tensorType', value: { elemType: ONNX_TYPES[dtype], shape: { dim } } } } };
}

/** Builds one ONNX graph. Values are known by name. */
export class OnnxWriter {
  private readonly nodes: MessageInitShape<typeof NodeProtoSchema>[] = [];
  private readonly initializers: MessageInitShape<typeof TensorProtoSchema>[] = [];
  private readonly constants = new Map<string, string>();

  /** A subgraph shares its parent's counter, since it sees its parent's names. */
  constructor(private readonly counter: { next: number } = { next: 0 }) {}

  subgraph(): OnnxWriter {
    return new OnnxWriter(this.counter);
  }

  freshName(): string {
    return `%${this.counter.next++}`;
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
    const rawData = encode(values, dtype);
    const key = `${dtype}[${shape}]${Buffer.from(rawData).toString('latin1')}`;
    let name = this.constants.get(key);
    if (name === undefined) {
      name = this.freshName();
      this.constants.set(key, name);
      this.initializers.push({ name, dims: shape.map(BigInt), dataType: ONNX_TYPES[dtype], rawData });
    }
    return name;
  }

  scalar(value: number, dtype: OnnxDtype = 'float32'): string {
    return this.constant([value], [], dtype);
  }

  /** A list of axes or extents. */
  ints(values: number[]): string {
    return this.constant(values, [values.length], 'int64');
  }

  finish(inputs: [string, ValueType][], outputs: [string, ValueType][]): OnnxGraph {
    return {
      name: `graph${this.freshName()}`,
      node: this.nodes,
      initializer: this.initializers,
      input: inputs.map(declaration),
      output: outputs.map(declaration),
    };
  }
}

export function serialise(graph: OnnxGraph): Uint8Array {
  const opsetImport = [
    { domain: '', version: OPSET },
    { domain: CONTRIB, version: 1n },
  ];
  return toBinary(
    ModelProtoSchema,
    create(ModelProtoSchema, { irVersion: 9n, producerName: 'acbilstm', opsetImport, graph }),
  );
}
