import { expect, test } from 'vitest';
import { suggest } from '../../src/support/suggest.js';

test.each([
  ['trian', 'did you mean "train"?'],
  ['TARIN', 'did you mean "train"?'],
  ['dve', 'did you mean "dev"?'],
  ['predikt', 'did you mean "Predict"?'],
  ['perdict', 'did you mean "Predict"?'],
  ['育体', 'did you mean "体育"?'],
  ['niart', 'choose from train, dev, Predict, 体育'],
  ['rev', 'choose from train, dev, Predict, 体育'],
  ['', 'choose from train, dev, Predict, 体育'],
])('"%s": %s', (name, advice) => {
  expect(suggest(name, ['train', 'dev', 'Predict', '体育'])).toBe(advice);
});
