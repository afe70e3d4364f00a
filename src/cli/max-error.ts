import { UserError } from '../support/errors.js';
import { textOption } from './command.js';

export const maxErrorOption = textOption(
  'Answer only where at most this share of the answers will be wrong, such as 0.05',
);

/** The flag's value, as a share or with a per cent sign. */
export function maxErrorOf(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  // Moving the exponent is exact, where dividing by 100 may land just under the share that was meant.
  const maxError = Number(text.normalize('NFKC').replace(/%$/, 'e-2'));
  if (maxError > 0 && maxError < 1) return maxError;
  throw new UserError(`--max-error cannot be "${text}"; use a share between 0 and 1, such as 0.05, or write 5%`);
}
