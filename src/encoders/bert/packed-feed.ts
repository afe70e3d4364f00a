import { zeros } from '../../support/arrays.js';
import type { BatchShape, Example, Feed } from '../encoder.js';
import type { Placement, RowFeed } from '../rows.js';
import { packTogether, placeTokens, withRowCount } from './packing.js';
import { placeSegments } from './segments.js';

/**
 * Feeds layers that run inside the network's graph. A batch's texts lie end to end in R rows of L tokens, so the
 * layers compute next to no padding:
 * - the inputs of `lookUp`, for [R, L, D]; `positions`, `owners` and any `segments`, [R, L];
 * - `unitTokens`, `unitSlots` and `unitShares` list what share of which token goes to which of the T * B units.
 */
export function packedFeed(vectors: RowFeed<Example>, close = (): void => {}): Feed {
  return {
    tables: vectors.tables,
    batch(examples: Example[], { size, packed }: BatchShape) {
      if (!packed) throw new Error('A packed batch needs the shape of its rows.');
      const lengths = examples.map(({ ids }) => ids.length);
      const rows = withRowCount(packTogether(lengths, packed.length), packed.rows);
      const { positions, owners, starts } = placeTokens({ length: packed.length, rows }, lengths);
      const tokens = owners.data.length;

      // A token that reaches over several words is listed for each.
      const listed = examples.reduce((sum, { units }) => units.reduce((n, unit) => n + unit.tokenCount, sum), 0);
      const shape = [Math.ceil(listed / tokens) * tokens];
      const [unitTokens, unitSlots] = [0, 1].map(() => ({ shape, data: new Int32Array(shape[0]) }));
      const unitShares = zeros([shape[0], 1]);
      let at = 0;
      for (const [column, start] of starts) {
        const { units } = examples[column];
        for (let time = 0; time < units.length; time++) {
          const { firstToken, tokenCount, weight } = units[time];
          for (let token = firstToken; token < firstToken + tokenCount; token++) {
            unitTokens.data[at] = start + token;
            unitSlots.data[at] = time * size + column;
            unitShares.data[at++] = weight / tokenCount;
          }
        }
      }
      const placements = starts.map(([column, start]): Placement<Example> => [examples[column], start]);
      const rest = { positions, owners, ...placeSegments(owners.shape, placements), unitTokens, unitSlots, unitShares };
      return { inputs: { ...vectors.batch(owners.shape, placements, 1), ...rest } };
    },
    close,
  };
}
