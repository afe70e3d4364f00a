// Reads the parts of an experiment's file that are not settings, with the line of each mistake.
import { isAlias, isMap, isNode, isScalar, isSeq, YAMLMap } from 'yaml';
import type { z } from 'zod';
import { UserError } from '../../support/errors.js';
import type { Source } from '../assignments.js';
import { isBlank } from '../files.js';

export interface Entry {
  name: string;
  node: unknown;
  /** Such as `ablation.yaml:3`. */
  where: string;
}

export function resolved({ document }: Source, node: unknown): unknown {
  return isAlias(node) ? node.resolve(document) : node;
}

/** A name such as `007` stays as it was typed. */
export function textOf(node: unknown): string {
  return isScalar(node) ? (node.source ?? String(node.value)) : String(node);
}

export function refuse({ name, where }: Entry, problem: string): never {
  throw new UserError(`${where} ${name}: ${problem}`);
}

/** The entries of a mapping, which may be blank. `expected` says what they are, in a message. */
export function entriesOf(source: Source, mapping: Entry, expected: string): Entry[] {
  if (isBlank(mapping.node)) return [];
  if (!isMap(mapping.node)) refuse(mapping, `expected ${expected}`);
  return mapping.node.items.map(({ key, value }) => ({
    name: textOf(key),
    node: resolved(source, value),
    where: source.locate(key),
  }));
}

/** The items of a list. A single value is a list of one. */
export function itemsOf(source: Source, { node }: Entry): unknown[] {
  return isSeq(node) ? node.items.map((item) => resolved(source, item)) : isBlank(node) ? [] : [node];
}

/** Takes the entries with these names out of a mapping of settings. The mapping itself, which may have aliases, stays. */
export function takeOut<Name extends string>(
  source: Source,
  mapping: Entry,
  names: readonly Name[],
): { taken: Partial<Record<Name, Entry>>; rest: YAMLMap } {
  const taken: Partial<Record<Name, Entry>> = {};
  const rest = new YAMLMap();
  for (const [index, entry] of entriesOf(source, mapping, 'settings, such as { model.type: lstm }').entries()) {
    if (names.includes(entry.name as Name)) taken[entry.name as Name] = entry;
    else rest.items.push((mapping.node as YAMLMap).items[index]);
  }
  return { taken, rest };
}

export function valueIn<Value>(source: Source, entry: Entry, schema: z.ZodType<Value>, expected: string): Value {
  const result = schema.safeParse(isNode(entry.node) ? entry.node.toJS(source.document) : entry.node);
  return result.success ? result.data : refuse(entry, `expected ${expected}`);
}
