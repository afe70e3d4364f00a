import { type Config, configSchema } from '../config/schema.js';
import { type Dataset, fingerprint } from '../data/dataset.js';
import { type Pairing, usualPairIn } from '../data/pair-columns.js';
import type { RememberedColumns } from '../data/remembered-columns.js';
import { PARTS, type SplitRule } from '../data/split.js';
import { ENGINE_KEYS, isEngineKey } from '../engine/settings.js';
import { sha256 } from '../storage/files.js';
import { UserError } from '../support/errors.js';
import type { Reporter } from '../support/reporter.js';
import { pluginsUsedBy, type UsedPlugin } from './plugins.js';

/** What it takes, besides the data settings and the files, to cut a run's rows again as they were. */
export interface DataOrigin {
  /** Absent means 1. */
  splitRule?: SplitRule;
  columns?: RememberedColumns;
  /** The texts are pairs. Without it they are single, whatever columns the files have. */
  isPairs?: boolean;
  /** It held no rows out: see `Dataset`. */
  isUnsplit?: true;
  /** The model that the run started from hands on its rows and no weights. */
  startsAnew?: true;
  /** The data of the model that the run started from, if the run learnt from that too. */
  earlier?: DataOrigin & { data: Config['data'] };
}

/** How a checkpoint came about. */
export interface RunRecord extends DataOrigin {
  config: Config;
  /** `hints` is of the unlabelled texts and the classes' descriptions, if there are any. */
  fingerprints: Record<(typeof PARTS)[number], string> & { hints?: string };
  /** `Engine.description`. */
  engine: string;
  plugins?: UsedPlugin[];
  /** The transformers library trained it, so its data is unknown, and the settings of training are not its own. */
  isImported?: true;
}

/** Settings that say where files are. The content of those files is checked by its hash. */
const LOCATIONS = /^(data\..*|encoder\.(model|revision)|training\.startFrom)$/;
const FREE_ON_RESUME = /^(training\.(saveEverySteps|tensorboard)|text\.stopWords)$/;

function definesModel(key: string): boolean {
  return !isEngineKey(key) && !LOCATIONS.test(key);
}

export function fingerprintsOf({ train, dev, test, unlabelled, descriptions }: Dataset): RunRecord['fingerprints'] {
  const hints = (unlabelled ?? descriptions) && {
    hints: sha256(JSON.stringify([unlabelled, [...(descriptions ?? [])]])),
  };
  return { train: fingerprint(train), dev: fingerprint(dev), test: fingerprint(test), ...hints };
}

export function recordOf(config: Config, dataset: Dataset, origin: DataOrigin, engine = 'JavaScript'): RunRecord {
  const plugins = pluginsUsedBy(config);
  return { config, fingerprints: fingerprintsOf(dataset), ...origin, engine, ...(plugins.length > 0 && { plugins }) };
}

/** The columns that a run read. A record that does not list them still has those that its settings name. */
export function columnsOf({ columns, config }: RunRecord): RememberedColumns {
  if (columns) return columns;
  const { text, label } = config.data;
  return Object.fromEntries(
    Object.entries({ text, label }).filter(([, chosen]) => [chosen].flat().every((name) => typeof name === 'string')),
  );
}

/** What a model makes of pairs in a file other than its own. One whose training passed over such columns does so still. */
export function pairingOf({ isPairs, isImported, splitRule = 1, columns = {} }: RunRecord): Pairing | undefined {
  if (isPairs) return 'needed';
  if (isImported) return 'allowed';
  const names = [columns.text, columns.unused].flat().filter((name) => typeof name === 'string');
  return splitRule === 1 || usualPairIn(names) ? undefined : 'refused';
}

/** Each setting's dotted key, and its value as JSON. */
export function flatten(section: object, prefix = ''): [string, string][] {
  return Object.entries(section).flatMap(([key, value]): [string, string][] => {
    const isSection = typeof value === 'object' && value !== null && !Array.isArray(value);
    return isSection ? flatten(value, `${prefix}${key}.`) : [[prefix + key, JSON.stringify(value)]];
  });
}

/** A stored config, with the defaults of any settings that were added since. */
export function withNewDefaults(stored: Config): Config {
  return configSchema().safeParse(stored).data ?? stored;
}

interface Change {
  key: string;
  text: string;
}

function changes(saved: Config, current: Config): Change[] {
  const [before, after] = [new Map(flatten(saved)), new Map(flatten(current))];
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((key) => before.get(key) !== after.get(key))
    .map((key) => ({ key, text: `${key} was ${before.get(key) ?? 'unset'}, and is now ${after.get(key) ?? 'unset'}` }));
}

function list(found: Change[]): string {
  return found.map(({ text }) => `\n  ${text}`).join('');
}

/** Refuses to continue a run as something other than it was. */
export function checkResumable(saved: RunRecord, current: RunRecord, folder: string, reporter: Reporter): void {
  const cure = 'To resume, put things back as they were. To start a new run, choose another folder with --out.';
  const found = changes(withNewDefaults(saved.config), current.config);
  const isLonger = current.config.training.epochs > saved.config.training.epochs;
  const refused = found.filter(
    ({ key }) => definesModel(key) && !FREE_ON_RESUME.test(key) && !(key === 'training.epochs' && isLonger),
  );
  if (refused.length > 0)
    throw new UserError(`Cannot resume ${folder}: its settings have changed.${list(refused)}\n${cure}`);
  const changed = PARTS.filter((split) => saved.fingerprints[split] !== current.fingerprints[split]);
  if (changed.length > 0) {
    const causes = list(found.filter(({ key }) => key.startsWith('data.')));
    throw new UserError(
      `Cannot resume ${folder}: its data has changed (the ${changed.join(', ')} rows).${causes}\n${cure}`,
    );
  }
  const codeOf = ({ plugins = [] }: RunRecord): string => `${plugins.map(({ sha256 }) => sha256).sort()}`;
  if (codeOf(saved) !== codeOf(current)) {
    reporter.warn('A plugin has been edited since this run was saved. If it now trains otherwise, start a new run.');
  }
  if (saved.engine !== current.engine) {
    reporter.warn(
      `This run was saved on ${saved.engine}. On ${current.engine}, its last digits may differ from an unbroken run's.`,
    );
  }
}

/** Refuses overrides that would make a trained model something else. */
export function checkOverrides(saved: Config, current: Config): void {
  const refused = changes(saved, current).filter(({ key }) => definesModel(key));
  if (refused.length === 0) return;
  throw new UserError(
    `--set cannot change a trained model:${list(refused)}\n` +
      `It takes ${ENGINE_KEYS.join(', ')}, encoder.model (if the folder has moved) and the data settings.`,
  );
}
