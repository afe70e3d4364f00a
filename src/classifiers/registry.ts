// The kinds of classifier, by `model.type`. Each loads its code only when it is opened.
import { encoders } from '../encoders/registry.js';
import type { FitContext } from '../features/features.js';
import { type ModelSettings, models } from '../models/registry.js';
import { UserError } from '../support/errors.js';
import type { TypedSettings } from '../support/plugins.js';
import { isWithin } from '../support/settings.js';
import { losses } from '../tasks/losses.js';
import { requireTask } from '../tasks/registry.js';
import { textSettings } from '../text/settings.js';
import { type ClassicalSettings, type EstimatorSettings, forestSettings, svmSettings } from './classical/settings.js';
import type { ClassifierSettings, Job, Learner } from './learner.js';
import { type PromptSettings, promptSettings } from './prompt/settings.js';
import { type StudentSettings, studentSettings } from './student/settings.js';

/** Is told of a setting that does not go with the others. */
type Refuse = (path: string[], message: string) => void;

interface ClassifierKind<Model = { type: string }> {
  /** One for each of its values of `model.type`. */
  readonly schemas: readonly TypedSettings[];
  /** Whether it runs on an engine, and so has a use for a GPU. */
  readonly usesEngine: boolean;
  /** Whether it needs no dev rows, and can do without any labels. */
  readonly isForFewLabels?: boolean;
  /** Whether `train --from` fits it afresh on the old rows and the new, since its weights are no use as a start. */
  readonly startsAnew?: true;
  /** The settings, or whole sections, that make no difference to it. */
  unused(model: Model): string[];
  check(settings: ClassifierSettings<Model>, refuse: Refuse): void;
  /** Refuses to train on what it cannot learn, before any work is spent on it. */
  checkFit(settings: ClassifierSettings<Model>, data: Pick<Job, 'task' | 'dataset'>): Promise<void>;
  open(settings: ClassifierSettings<Model>, context: FitContext): Promise<Learner>;
  /** The classifiers that stand between its own probabilities and the answer, each with the setting that adds it. */
  wrappers?(settings: ClassifierSettings<Model>): { description: string; setting: string }[];
}

/** N-grams are taken from the raw text. */
const UNUSED_ON_NGRAMS = [
  ...['encoder', 'weighting', 'training', 'model.features'],
  ...Object.keys(textSettings.shape).flatMap((key) => (key === 'maxCharacters' ? [] : [`text.${key}`])),
];
const UNUSED_ON_SUMS = [
  ...['training', 'encoder.maxTokens', 'encoder.cut'],
  ...['unit', 'minNgram', 'maxNgram', 'minDocuments', 'maxFeatures'].map((key) => `model.${key}`),
];

function refuseStack({ model, second }: ClassifierSettings, refuse: Refuse): void {
  if (second.type === 'none') return;
  refuse(['second', 'type'], `reads a network's hidden layer, and model.type is ${model.type}`);
}

async function checkEstimator(settings: EstimatorSettings, data: Pick<Job, 'task' | 'dataset'>): Promise<void> {
  (await import('./classical/estimators.js')).estimatorOf(settings).check?.(data.task, data.dataset.train.length);
}

/** `reader` would take a pair for one text, and so could not compare its two. */
function refusePairs(reader: string): never {
  throw new UserError(
    `${reader} cannot tell the two texts of a pair apart. Use encoder.type bert, or model.type svm on n-grams. ` +
      'To join them into one text, list both columns in data.text, and leave data.pair unset.',
  );
}

/** A model that reads the first token sees no words, so a setting that drops or weighs them could only be ignored. */
function checkFirstToken({ model, encoder, text, weighting }: ClassifierSettings<ModelSettings>, refuse: Refuse): void {
  const reads = `model.type ${model.type} reads BERT's first token, [CLS]`;
  if (!encoders.of(encoder).readPooler) {
    refuse(['encoder', 'type'], `${reads}, through its pooler, which needs encoder.type bert; or choose another model`);
  }
  const needed = {
    'weighting.type': [weighting.type, 'none'],
    'text.stopWords': [text.stopWords, 'none'],
    'text.keywords': [text.keywords, undefined],
    'text.dropStopWords': [text.dropStopWords, 'after'],
    'text.dropPunctuation': [text.dropPunctuation, false],
    'text.unit': [text.unit, 'token'],
    'model.padWidth': [model.padWidth, undefined],
  };
  for (const [key, [value, wanted]] of Object.entries(needed)) {
    const cure = wanted === undefined ? 'remove it' : `set it to ${wanted}`;
    if (value !== wanted) refuse(key.split('.'), `does not apply, since ${reads}, of the raw text; ${cure}`);
  }
}

const network = {
  get schemas() {
    return models.schemas;
  },
  usesEngine: true,
  unused: () => [],
  check(settings, refuse) {
    const { model, second, training } = settings;
    if (models.find(model)?.readsFirstToken) checkFirstToken(settings, refuse);
    if (second.type === 'none' || training.blend === 'none') return;
    refuse(['second', 'type'], 'cannot be blended; set training.blend to none');
  },
  async checkFit({ encoder, training, second }, data) {
    if (data.dataset.isPairs && !encoders.of(encoder).readsPairs) refusePairs(`encoder.type ${encoder.type}`);
    encoders.of(encoder).check?.(encoder, training);
    const { tasks = ['single-label'] } = losses.of(training.loss);
    requireTask(
      data.task,
      tasks,
      `The loss "${training.loss.type}"`,
      'Choose another, or add to the "tasks" of its definition.',
    );
    if (training.blend === 'svm') await checkEstimator(svmSettings.parse({ type: 'svm' }), data);
    if (second.type !== 'none') await checkEstimator(second, data);
  },
  async open(settings, context) {
    const { training, second } = settings;
    const alone = await (await import('./network/learner.js')).networkLearner(settings, context);
    const isBlend = training.blend !== 'none' || training.calibrate;
    const first = isBlend ? (await import('./blend.js')).blendLearner(alone, settings, context) : alone;
    if (second.type === 'none') return first;
    return (await import('./stack.js')).stackLearner(first, { ...settings, second }, context);
  },
  wrappers({ training, second }) {
    const blend = { description: 'blends its network with an SVM', setting: 'training.blend' };
    const stack = { description: 'answers with a second classifier on its network', setting: 'second.type' };
    return [...(training.blend === 'none' ? [] : [blend]), ...(second.type === 'none' ? [] : [stack])];
  },
} satisfies ClassifierKind<ModelSettings>;

const classical = {
  schemas: [svmSettings, forestSettings] as const,
  startsAnew: true,
  usesEngine: false,
  unused: ({ features }) => (features === 'vectors' ? UNUSED_ON_SUMS : UNUSED_ON_NGRAMS),
  check(settings, refuse) {
    if (settings.model.features === 'vectors' && !encoders.of(settings.encoder).wordTable) {
      refuse(['model', 'features'], 'sums static word vectors; set encoder.type to static as well');
    }
    refuseStack(settings, refuse);
  },
  async checkFit({ model }, data) {
    if (data.dataset.isPairs && model.features === 'vectors') refusePairs('A sum of word vectors (model.features)');
    await checkEstimator(model, data);
  },
  open: async (...given) => (await import('./classical/learn.js')).classicalLearner(...given),
} satisfies ClassifierKind<ClassicalSettings>;

const student = {
  schemas: [studentSettings] as const,
  usesEngine: false,
  unused: () => UNUSED_ON_NGRAMS,
  check: refuseStack,
  checkFit: async () => {},
  open: async (...given) => (await import('./student/learn.js')).studentLearner(...given),
} satisfies ClassifierKind<StudentSettings>;

const prompt = {
  schemas: [promptSettings] as const,
  usesEngine: true,
  isForFewLabels: true,
  startsAnew: true,
  unused: () => ['text', 'weighting', 'training'],
  check(settings, refuse) {
    const { encoder } = settings;
    if (!encoders.of(encoder).openPrompted) refuse(['encoder', 'type'], 'model.type prompt needs encoder.type bert');
    if ('trainLayers' in encoder && encoder.trainLayers !== 0) {
      const key = 'adapterRank' in encoder && encoder.adapterRank ? 'adapterRank' : 'trainLayers';
      refuse(['encoder', key], 'model.type prompt leaves BERT frozen; remove it, or choose another model');
    }
    refuseStack(settings, refuse);
  },
  async checkFit(_, data) {
    if (data.dataset.isPairs) throw new UserError('model.type prompt reads single texts. For pairs, leave it unset.');
    (await import('./prompt/check.js')).checkFewLabels(data);
  },
  open: async (...given) => (await import('./prompt/learn.js')).promptLearner(...given),
} satisfies ClassifierKind<PromptSettings>;

/** The settings of every `model.type`. The first is the default. */
export const classifierSchemas = () =>
  [...network.schemas, ...classical.schemas, ...student.schemas, ...prompt.schemas] as const;

/** Any type that no other kind claims is a network's, so a stored run of a plugin's model needs no plugin for this. */
export function classifierKindOf({ type }: { type: string }): ClassifierKind {
  const others: ClassifierKind[] = [classical, student, prompt];
  return others.find(({ schemas }) => schemas.some(({ shape }) => shape.type.value === type)) ?? network;
}

export function openLearner(settings: ClassifierSettings, context: FitContext): Promise<Learner> {
  return classifierKindOf(settings.model).open(settings, context);
}

/** Whether the setting or section with this dotted key can make a difference to the classifier. */
export function isUsed({ model, encoder }: Pick<ClassifierSettings, 'model' | 'encoder'>, key: string): boolean {
  const unused = [...classifierKindOf(model).unused(model), ...(encoders.find(encoder)?.unused?.(encoder) ?? [])];
  return !unused.some((other) => isWithin(key, other));
}
