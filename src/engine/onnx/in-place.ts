// A training step that writes its new state over the old. That saves a copy of the state, two thirds of its memory, and
// the garbage collections that so much new memory sets off.
import { formatType, type Graph, type Node, type Op, readBy, type Value, type ValueType } from '../graph.js';
import { STORED, UPDATE } from '../step-graph.js';

/** Each element of the result depends only on the same element of each input, however ONNX Runtime fuses these. */
const ELEMENTWISE: Op[] = ['Add', 'Sub', 'Multiply', 'Square'];

/**
 * The updates that may be written over their stored tensors. ONNX Runtime picks its own order of nodes, so the node that
 * makes such an update must depend on every other node that reads the tensor.
 */
export function overwritingUpdates({ inputs, nodes, outputs }: Graph): Set<string> {
  const makers = new Map<Value, Node>();
  const readers = new Map<Value, Node[]>();
  /** A node's own bit, and those of all that it depends on. */
  const ancestry = new Map<Node, bigint>();
  for (const [index, node] of nodes.entries()) {
    let bits = 1n << BigInt(index);
    for (const value of readBy(node)) {
      if (value.constant === undefined) readers.set(value, [...(readers.get(value) ?? []), node]);
      bits |= ancestry.get(makers.get(value) as Node) ?? 0n;
    }
    ancestry.set(node, bits);
    for (const value of node.outputs) makers.set(value, node);
  }
  const results = new Set(Object.values(outputs));

  function isReadBefore(value: Value, writer: Node): boolean {
    const before = ancestry.get(writer) as bigint;
    const isDone = (reader: Node): boolean => {
      if (reader === writer) return true;
      if ((before | (ancestry.get(reader) as bigint)) !== before) return false;
      // A reshape is a view, and a transpose or a scaling may be folded into the product that follows it.
      const mayBeFolded = reader.inputs.every((input) => input === value || input.constant !== undefined);
      return !mayBeFolded || reader.outputs.every((output) => isReadBefore(output, writer));
    };
    return !results.has(value) && (readers.get(value) ?? []).every(isDone);
  }

  const isElementwise = (node: Node | undefined): boolean => !node || ELEMENTWISE.includes(node.op);
  const safe = Object.entries(outputs).filter(([name, update]) => {
    const [stored, writer] = [name.startsWith(UPDATE) && inputs[storedNameOf(name)], makers.get(update)];
    if (!stored || !writer || !isSameType(stored, update)) return false;
    // A sum would be fused with a product that feeds it, which reads its factors while it writes.
    const feeders = writer.inputs.map((input) => makers.get(input));
    return [writer, ...feeders].every(isElementwise) && isReadBefore(stored, writer);
  });
  return new Set(safe.map(([name]) => name));
}

export function isSameType(a: ValueType, b: ValueType): boolean {
  return formatType(a) === formatType(b);
}

export function storedNameOf(update: string): string {
  return STORED + update.slice(UPDATE.length);
}
