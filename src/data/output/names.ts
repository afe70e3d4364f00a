import type { InputLayout } from '../input.js';

/** A name for each of the input's columns that no other column has, and none of `added`. */
export function keptNames({ names, textColumn, pairColumn }: Omit<InputLayout, 'rowCount'>, added: string[]): string[] {
  const taken = new Set(added);
  return names.map((given, column) => {
    let name = given || (column === textColumn ? 'text' : column === pairColumn ? 'text_pair' : `column_${column + 1}`);
    while (taken.has(name) || (name !== given && names.includes(name))) {
      name = added.includes(name) ? `input_${name}` : `${name}_${column + 1}`;
    }
    taken.add(name);
    return name;
  });
}
