import { mapValues } from '../../support/arrays.js';
import type { Extent } from '../extents.js';
import type { Graph, Node, Op, Value, ValueType } from '../graph.js';
import { type LoweringRule, loweringRules } from './lowering-rules.js';
import { type OnnxGraph, OnnxWriter, serialise } from './writer.js';

type Names = Map<Value<Extent>, string>;

function nameOf(value: Value<Extent>, onnx: OnnxWriter, names: Names): string {
  const { constant, shape, dtype } = value;
  if (constant === undefined) {
    const name = names.get(value);
    if (name === undefined) throw new Error('A tensor from another trace, or from inside a scan, was used.');
    return name;
  }
  if (typeof constant !== 'number') return onnx.constant(constant, shape as number[], dtype);
  const scalar = onnx.scalar(constant, dtype);
  return shape.length === 0 ? scalar : onnx.op('Expand', [scalar, onnx.ints(shape)]);
}

function scanRule(names: Names): LoweringRule<'Scan'> {
  return (onnx, inputs, { attrs: { body, carried, reverse }, outputs }) => {
    const directions = (count: number): number[] => Array(count - carried).fill(Number(reverse));
    const scope = onnx.freshName();
    const attrs = {
      body: { graph: lowerGraph(body, onnx.subgraph(), names, `${scope}.in`, `${scope}.out`) },
      num_scan_inputs: inputs.length - carried,
      scan_input_directions: directions(inputs.length),
      ...(outputs.length > carried && { scan_output_directions: directions(outputs.length) }),
    };
    return onnx.ops('Scan', inputs, attrs, outputs.length);
  };
}

function lowerNode<O extends Op>(node: Node<O, Extent>, onnx: OnnxWriter, names: Names): void {
  const rule = (
    node.op === 'Scan' ? scanRule(names) : loweringRules[node.op as Exclude<Op, 'Scan'>]
  ) as LoweringRule<O>;
  const inputs = node.inputs.map((input) => nameOf(input, onnx, names));
  for (const [index, name] of [rule(onnx, inputs, node)].flat().entries()) names.set(node.outputs[index], name);
}

function lowerGraph(
  graph: Graph<Extent>,
  onnx: OnnxWriter,
  names: Names,
  inputPrefix = '',
  outputPrefix = '',
): OnnxGraph {
  const inputs = Object.entries(graph.inputs).map(([name, value]): [string, ValueType<Extent>] => {
    names.set(value, inputPrefix + name);
    return [inputPrefix + name, value];
  });
  const outputNames = new Map(Object.entries(graph.outputs).map(([name, value]) => [value, outputPrefix + name]));
  for (const node of graph.nodes) {
    lowerNode(node, onnx, names);
    // A result is written straight to its output where it can be, since an Identity copies it.
    for (const value of node.outputs) {
      const name = outputNames.get(value);
      if (name && onnx.renameLatest(names.get(value) as string, name)) names.set(value, name);
    }
  }
  const outputs = Object.entries(graph.outputs).map(([name, value]): [string, ValueType<Extent>] => {
    const source = nameOf(value, onnx, names);
    if (source !== outputPrefix + name) onnx.node('Identity', [source], {}, [outputPrefix + name]);
    return [outputPrefix + name, value];
  });
  return onnx.finish(inputs, outputs);
}

/** The bytes of an ONNX model. No output may have the name of an input. The `constants` inputs are given when it is loaded. */
export function lower(graph: Graph, constants: string[] = []): Uint8Array {
  const onnx = new OnnxWriter();
  for (const name of constants)
    onnx.weight(name, graph.inputs[name].shape, graph.inputs[name].dtype, { location: 'given' });
  const lowered = lowerGraph(graph, onnx, new Map());
  lowered.input = lowered.input?.filter(({ name }) => !constants.includes(name as string));
  return serialise(lowered);
}

/** Writes a graph into a larger one, which has its inputs and its sizes. Gives the names of its outputs. */
export function lowerInto(
  onnx: OnnxWriter,
  graph: Graph<Extent>,
  inputOf: (name: string) => string,
): Record<string, string> {
  const names: Names = new Map(Object.entries(graph.inputs).map(([name, value]) => [value, inputOf(name)]));
  for (const node of graph.nodes) lowerNode(node, onnx, names);
  return mapValues(graph.outputs, (value) => nameOf(value, onnx, names));
}
