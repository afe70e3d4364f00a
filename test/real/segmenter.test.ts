import { expect, it } from 'vitest';
import { hasCorpora } from '../support/helpers.js';
import { agreement, expectToKeepItsPlace } from '../text/support.js';

it.skipIf(!hasCorpora).each([false, true])(
  "jieba agrees with Python's on the factors of real titles, with hmm: %s",
  async (hmm) => {
    expect(await agreement('jieba', hmm)).toBeGreaterThan(0.97);
  },
);

it.each([false, true])('jieba keeps its place in awkward text, with hmm: %s', (hmm) =>
  expectToKeepItsPlace('jieba', hmm),
);
