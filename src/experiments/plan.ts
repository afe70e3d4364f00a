import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { isUsed } from '../classifiers/registry.js';
import type { ClassifierExperiment } from '../config/experiment/classifiers.js';
import type { Config } from '../config/schema.js';
import { SPLIT_RULE, type SplitRule } from '../data/split.js';
import { encoders } from '../encoders/registry.js';
import { isEngineKey } from '../engine/settings.js';
import { newRunData, peekAtRecord } from '../runs/data.js';
import { pluginHashesOf } from '../runs/plugins.js';
import { fingerprintsOf, flatten, type RunRecord, withNewDefaults } from '../runs/record.js';
import { sha256, sha256OfFile } from '../storage/files.js';
import { groupBy, memoize } from '../support/collections.js';
import { errorMessage, UserError } from '../support/errors.js';
import { onceEach } from '../support/once-each.js';
import { type Reporter, silentReporter } from '../support/reporter.js';
import { type Plan, type PlannedRun, RUNS, resultFile } from './folder.js';
import type { ClassifierPlan, Inputs, TrialResult } from './results.js';
import type { Trial } from './trial.js';

const isOfMachine = (key: string): boolean => isEngineKey(key) || /^training\.(saveEverySteps|tensorboard)$/.test(key);
/** The contents of their files count instead. */
const [DATA_PLACES, VECTOR_PLACES] = [/^data\./, /^encoder\.(path|train\.data)$/];

/** The same for two trials that would train the same model, wherever their files are. */
function identityOf(config: Config, inputs: Inputs): string {
  const counts = ([key]: [string, string]): boolean =>
    isOfMachine(key)
      ? inputs.varied.includes(key)
      : !DATA_PLACES.test(key) &&
        !(inputs.vectors && VECTOR_PLACES.test(key)) &&
        !(key === 'text.stopWords' && inputs.stopWords.length > 0);
  const settings = flatten(config).filter((setting) => counts(setting) && isUsed(config, setting[0]));
  const stopWords = isUsed(config, 'text.stopWords') ? inputs.stopWords : [];
  const files = [inputs.vectors, inputs.plugins].filter(Boolean);
  return sha256(JSON.stringify([settings.sort(), inputs.fingerprints, stopWords, ...files])).slice(0, 16);
}

/** Reads each distinct set of data once. */
function inputReader(splitRule: SplitRule, given: Reporter): (config: Config) => Promise<Omit<Inputs, 'varied'>> {
  // Several splits of one file have the same things to say.
  const reporter = onceEach(given, (message) => message);
  const hashOf = (path: string): Promise<string> =>
    sha256OfFile(path).catch((error) => {
      throw new UserError(`text.stopWords: cannot read ${path} (${errorMessage(error)}); check the path`);
    });
  const filesOf = memoize((encoder: Config['encoder']) => encoders.of(encoder).identity?.(encoder, reporter));
  const rowsOf = memoize(
    async (config: Config) => fingerprintsOf((await newRunData(config, reporter, splitRule)).dataset),
    ({ data, training }) => [data, training.startFrom, training.replay],
  );
  return async (config) => {
    const { text, encoder } = config;
    return {
      fingerprints: await rowsOf(config),
      splitRule,
      stopWords: await Promise.all(Array.isArray(text.stopWords) ? text.stopWords.map(hashOf) : []),
      vectors: isUsed(config, 'encoder') ? await filesOf(encoder) : undefined,
      plugins: pluginHashesOf(config),
    };
  };
}

/** The records of the trials that stopped at a checkpoint, each with its id. */
async function stoppedTrialsIn(folder: string): Promise<(RunRecord & { id: string })[]> {
  const stopped = [];
  for (const id of await readdir(join(folder, RUNS)).catch((): string[] => [])) {
    const record = await peekAtRecord(join(folder, RUNS, id));
    if (record) stopped.push({ ...record, id });
  }
  return stopped;
}

/**
 * Gives the function from a run to its trial's id. A release that adds a setting changes every identity, so the trials
 * that have finished or begun are hashed again with that setting's default, and keep their ids.
 */
function trialIdentifier(
  results: Map<string, TrialResult>,
  stopped: (RunRecord & { id: string })[],
): (config: Config, inputs: Inputs) => string {
  const finished = new Map([...results].map(([id, one]) => [identityOf(withNewDefaults(one.config), one.inputs), id]));
  const stoppedWith = memoize((inputs: Inputs) => {
    // A record does not list its inputs, but its id is a hash of them.
    const own = stopped.filter(({ id, config }) => identityOf(config, inputs) === id);
    return new Map(own.map(({ id, config }) => [identityOf(withNewDefaults(config), inputs), id]));
  });
  return (config, inputs) => {
    const identity = identityOf(config, inputs);
    return finished.get(identity) ?? stoppedWith(inputs).get(identity) ?? identity;
  };
}

/** An experiment that began under rule 1 keeps it for as long as it has that data, so that its trials stay comparable. */
async function splitRuleOf(configs: Config[], begun: Pick<Inputs, 'fingerprints' | 'splitRule'>[]): Promise<SplitRule> {
  const old = new Set(begun.flatMap(({ splitRule = 1, fingerprints }) => (splitRule === 1 ? fingerprints.train : [])));
  const readInputs = inputReader(1, silentReporter);
  for (const config of old.size > 0 ? configs : []) {
    const inputs = await readInputs(config).catch((error) => {
      if (!(error instanceof UserError)) throw error;
    });
    if (inputs && old.has(inputs.fingerprints.train)) return 1;
  }
  return SPLIT_RULE;
}

/** Warns of rows that would look like a comparison, and are none. */
function warnOfOddRows({ variants }: Plan, trials: Map<string | null, Trial>, reporter: Reporter): void {
  const scoredRows = ({ id }: PlannedRun): unknown => ({
    ...trials.get(id)?.inputs.fingerprints,
    train: null,
    hints: null,
  });
  const runnable = variants.filter(({ runs }) => runs.every(({ id }) => id !== null));
  for (const members of groupBy(runnable, ({ group }) => group)) {
    const [first] = members;
    const start = first.group === null ? '' : `${first.group}: `;
    for (const [{ name: twin }, ...others] of groupBy(members, ({ runs }) => runs.map(({ id }) => id))) {
      for (const { name } of others)
        reporter.warn(`${start}"${name}" trains the same model as "${twin}": no setting that it uses differs.`);
    }
    for (const { name } of groupBy(members, ({ runs }) => runs.map(scoredRows))
      .slice(1)
      .flat()) {
      reporter.warn(
        `${start}"${name}" is scored on other rows than "${first.name}". Put them in separate groups to compare like with like.`,
      );
    }
  }
}

/** Gives each run its trial, finished or not. Runs that are alike share one. */
export async function planExperiment(
  { name, metric, baseline, variants, notRun }: ClassifierExperiment,
  folder: string,
  reporter: Reporter,
  results: Map<string, TrialResult>,
): Promise<{ plan: Plan; trials: Trial[] }> {
  const configs = variants.flatMap(({ runs }) => runs.map(({ config }) => config));
  const stopped = await stoppedTrialsIn(folder);
  const splitRule = await splitRuleOf(configs, [...stopped, ...[...results.values()].map(({ inputs }) => inputs)]);
  if (splitRule === 1) {
    reporter.warn(
      `${folder} keeps split rule 1, under which copies of training texts count in the scores. ` +
        'For the present rule, choose another folder with --out.',
    );
  }
  const idOf = trialIdentifier(results, stopped);
  const readInputs = inputReader(splitRule, reporter);
  const trials = new Map<string, Trial>();

  async function planRun(run: { name: string; config: Config }, varied: string[]): Promise<PlannedRun> {
    const inputs = { ...(await readInputs(run.config)), varied };
    const id = idOf(run.config, inputs);
    if (!trials.has(id)) {
      trials.set(id, { ...run, id, inputs, resultFile: resultFile(folder, id), runFolder: join(folder, RUNS, id) });
    }
    return { name: run.name, id };
  }

  const plan: ClassifierPlan = {
    kind: 'classifiers',
    name,
    metric,
    baseline,
    variants: [],
    ...(notRun.length > 0 && { notRun }),
  };
  for (const variant of variants) {
    const varied = Object.keys(variant.settings).filter(isOfMachine);
    const runs: PlannedRun[] = [];
    for (const run of variant.runs) {
      runs.push(
        await planRun(run, varied).catch((error) => {
          if (error instanceof UserError) return { name: run.name, id: null, error: error.message };
          throw error;
        }),
      );
    }
    plan.variants.push({ ...variant, runs });
  }
  const all = plan.variants.flatMap(({ runs }) => runs);
  if (all.every(({ id }) => id === null)) throw new UserError(all[0].error);
  warnOfOddRows(plan, trials, reporter);
  return { plan, trials: [...trials.values()] };
}
