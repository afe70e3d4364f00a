import type { EpochRecord } from '../training/history.js';
import type { Details } from './content.js';

export type Scored = Omit<Details, 'histories'>;

/** What the report of one run shows. */
export interface RunReport {
  name: string;
  /** The text of its `config.yaml`. */
  config: string;
  history: EpochRecord[];
  /** `missing` says why the model could not be scored. */
  outcome: Scored | { missing: string };
}
