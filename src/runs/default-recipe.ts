// What `train` adds to default.yaml when it is given no config. The manual has the dev scores that chose it.
import { type Overrides, readOverrides } from '../config/overrides.js';
import type { Config } from '../config/schema.js';
import type { Dataset } from '../data/dataset.js';
import { hasFewLabels } from '../data/few-labels.js';
import { encoders } from '../encoders/registry.js';
import type { Reporter } from '../support/reporter.js';
import { formatCount } from '../support/units.js';

/** With fewer training rows, adapters gain little for their time. */
const FEWEST_ROWS = 3000;
const ADAPTED_SHARE_OF_LAYERS = 1 / 3;
/** Whoever sets one of these has chosen what is trained. */
const CHOICES =
  /^(model(\.type)?|training\.startFrom|encoder\.(type|trainLayers|adapterRank|trainWordTable|frozenEpochs))$/;
/** `model.type: cls` has no use for these, so whoever sets one keeps the main model. */
const OF_MAIN_MODEL = /^(model\.(?!dropout|inputDropout|l2)|weighting|text\.(?!maxCharacters|hmm))/;
/** The model for few labels has no use for these either. */
const OF_NETWORK = /^((model|weighting|text|second)(\.|$)|training\.(?!replay)|encoder\.(learningRate|dropout))/;
const FEW_PAIRS = 1000;

/** Whether the user's settings leave room for the model for few labels. */
export function mayChoosePrompt({ encoder }: Config, set: Overrides): boolean {
  const isChosen = readOverrides(set).some(({ key }) => CHOICES.test(key) || OF_NETWORK.test(key));
  return !isChosen && encoders.of(encoder).openPrompted !== undefined;
}

/** BERT's pooler was pretrained on pairs, so it compares two texts after a few steps. */
function recipeForPairs(rows: number, given: string[]): Record<string, unknown> {
  // The last two are default.yaml's, whose values would yield to the model's own recipe.
  const baseline = { 'model.type': 'cls', 'encoder.precision': 'int8', 'training.blend': 'svm' };
  return {
    ...(given.some((key) => OF_MAIN_MODEL.test(key)) ? { 'model.dropout': 0.3 } : baseline),
    'training.epochs': rows < FEW_PAIRS ? 4 : 2,
    'training.batchSize': 16,
  };
}

/** Settings by dotted key, less those that the user has set. `config` is default.yaml's with the user's settings. */
export async function recipeForSize(
  { train: { length: rows }, labels, isPairs, isUnsplit }: Dataset,
  config: Config,
  set: Overrides,
  reporter: Reporter,
): Promise<Record<string, unknown>> {
  const { encoder } = config;
  if (!isPairs && (isUnsplit || hasFewLabels(rows, labels.length)) && mayChoosePrompt(config, set)) {
    reporter.info(
      `With ${rows > 0 ? 'few' : 'no'} labels, the default recipe is model.type=prompt, which also reads the classes' names.` +
        (config.data.unlabelled ? '' : ' Texts with no labels would help it: --set data.unlabelled=FILE.'),
    );
    return { 'model.type': 'prompt', 'training.blend': 'none' };
  }
  const given = readOverrides(set).map(({ key }) => key);
  const { adapters } = encoders.of(encoder);
  if (!adapters || given.some((key) => CHOICES.test(key))) return {};
  const least = formatCount(FEWEST_ROWS);
  if (rows < FEWEST_ROWS && !isPairs) {
    reporter.info(`With under ${least} training rows, the default recipe leaves BERT frozen.`);
    return {};
  }
  const whole = {
    [`encoder.${adapters.setting}`]: 16,
    'encoder.trainLayers': Math.ceil(ADAPTED_SHARE_OF_LAYERS * (await adapters.countLayers(encoder, reporter))),
    'encoder.learningRate': 0.0007,
    ...(isPairs ? recipeForPairs(rows, given) : { 'model.dropout': 0.3, 'training.epochs': 2 }),
    'training.schedule': 'linear',
  };
  const recipe = Object.entries(whole).filter(([key]) => !given.includes(key));
  reporter.info(
    `${isPairs ? 'On pairs' : `From ${least} training rows`}, the default recipe adapts BERT's top layers: ` +
      `${recipe.map(([key, value]) => `${key}=${value}`).join(', ')}. For a frozen BERT, add --set encoder.trainLayers=0.`,
  );
  return Object.fromEntries(recipe);
}
