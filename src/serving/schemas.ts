import type { FastifySchema } from 'fastify';
import { LIMITS } from './limits.js';

function record(description: string, required: Record<string, object>, optional: Record<string, object> = {}): object {
  return { type: 'object', description, required: Object.keys(required), properties: { ...required, ...optional } };
}

const text = (description: string): object => ({ type: 'string', description });
const figure = (description: string): object => ({ type: 'number', description });
const whole = (description: string): object => ({ type: 'integer', description });
const orNull = (schema: object): object => ({ ...schema, nullable: true });
const list = (items: object): object => ({ type: 'array', items });
const failure = (description: string): object => record(description, { error: text('What is wrong, and the cure.') });

function request(maxItems: number, optional: Record<string, object> = {}): object {
  const one = { type: 'string', maxLength: LIMITS.textCharacters };
  const items = { oneOf: [one, { ...list(one), description: 'For a model of pairs.', minItems: 2, maxItems: 2 }] };
  const texts = { ...list(items), maxItems, example: ['女排夺得世界杯冠军'] };
  return { ...record(`At most ${LIMITS.bodyBytes} bytes of UTF-8.`, { texts }, optional), additionalProperties: false };
}

const prediction = {
  text: text('As it was given.'),
  label: orNull(text('The likeliest label, or null on abstaining. With `labels`: their first, if any.')),
  probabilities: { type: 'object', description: 'By label.', additionalProperties: { type: 'number' } },
};
const ofSomeModels = {
  reason: { ...text('Only on abstaining.'), enum: ['uncertain', 'unfamiliar'] },
  confidence: figure("With a `maxError`: the model's probability that its whole answer is right."),
  unfamiliarity: figure('With a `maxError`: the share of held-out texts that are more like the training texts.'),
  pair: text('Of a pair: its second text.'),
  labels: {
    ...list({ type: 'string' }),
    description: 'From a multi-label model: all that apply, the likeliest first.',
  },
  paths: { ...list(list({ type: 'string' })), description: 'For a hierarchy: the names from the root to each label.' },
  levels: list(
    list(record('A node of that path.', { label: text('Its whole path.'), probability: figure('Of all under it.') })),
  ),
};

const word = record(
  'A word or a punctuation mark.',
  {
    word: text('As in the text.'),
    start: whole('Where it begins, in UTF-16 units.'),
    end: whole('Just past its end.'),
    tag: text("jieba's part of speech."),
    weight: orNull(figure('Its ITF-IDF weight, if the model weighs words.')),
    attention: orNull(figure('Its share of the attention, if the model has any.')),
    contribution: figure("Its share of the explained label's probability. Negative if it speaks against that label."),
  },
  {
    field: { ...text('Only in a pair: the key that holds its text.'), enum: ['text', 'pair'] },
    isCut: { type: 'boolean', description: 'Only for a word that lies beyond what the model reads.' },
  },
);
const explanation = {
  ...prediction,
  explained: text('The label that the contributions are to.'),
  baseline: figure("That label's probability for an empty text. The contributions take it to that for this one."),
  words: list(word),
};

const failures = {
  400: failure('The body is not as described.'),
  401: failure('The server has a token, and the request lacks it.'),
  413: failure('The body, the list or a text is over its limit.'),
  415: failure('The Content-Type is not application/json.'),
  429: failure('The queue is full. Retry-After gives the seconds to wait.'),
  500: failure('The model failed on this request.'),
  503: failure("The server is stopping, or the model's process ended and the request could not be run again."),
};

export const predictSchema: FastifySchema = {
  operationId: 'predict',
  summary: 'Label texts',
  body: request(LIMITS.predictedTexts, {
    topK: { ...whole('Keep only this many of the likeliest labels in `probabilities`.'), minimum: 1 },
    threshold: {
      ...figure(
        'Where no label is this probable, `label` is null. Less probable ones leave `labels`, and a path backs off.',
      ),
      minimum: 0,
      maximum: 1,
    },
    maxError: figure(
      "Between 0 and 1. It abstains so that at most this share of the answers is wrong. Left out: the server's.",
    ),
  }),
  response: {
    200: record('One for each text, in order.', {
      predictions: list(record('A prediction.', prediction, ofSomeModels)),
    }),
    ...failures,
  },
};

export const explainSchema: FastifySchema = {
  operationId: 'explain',
  summary: 'Show what each word contributes to the label',
  body: request(LIMITS.explainedTexts, { label: text('The label to explain. Left out: the likeliest.') }),
  response: {
    200: record('One for each text, in order.', {
      explanations: list(record('A prediction with its words.', explanation, ofSomeModels)),
    }),
    ...failures,
  },
};

export const labelSchema: FastifySchema = {
  operationId: 'label',
  summary: `Label the rows of a file of at most ${LIMITS.fileBytes} bytes and ${LIMITS.fileRows} rows, sent as the body`,
  querystring: {
    ...record(
      'How to read it.',
      { type: { ...text('The ending of its name, such as `xlsx` or `csv`.'), pattern: '^[a-zA-Z0-9]{1,10}$' } },
      {
        column: text('The name of the column of texts, or its number from 1.'),
        pair: text('The same for the second texts of pairs.'),
        sheet: text('The name of the sheet, or its number from 1.'),
        threshold: text('As for /predict.'),
        maxError: text('As for /predict.'),
      },
    ),
    additionalProperties: false,
  },
  response: {
    200: {
      description:
        'Lines of JSON: `{ rows, column, warnings }`, then `{ done }` as rows are labelled, and last ' +
        '`{ type, labelled, abstained, blank, file }` with the file in Base64, or `{ error }`.',
      content: { 'application/x-ndjson': { schema: { type: 'string' } } },
    },
    400: failure('The file cannot be read, or has too many rows or characters.'),
    401: failures[401],
    413: failure('The file is too large.'),
    429: failure(`${LIMITS.filesAtOnce} other files are being labelled.`),
    503: failures[503],
  },
};

export const modelSchema: FastifySchema = {
  operationId: 'model',
  summary: 'Describe the model that takes new requests',
  response: {
    200: record(
      'The model.',
      {
        labels: list({ type: 'string' }),
        hash: text('The SHA-256 of its files. Its answers carry it in the header Acbilstm-Model.'),
        version: text('The release of acbilstm that runs it.'),
        loadedAt: text('In ISO 8601.'),
        task: { type: 'string', enum: ['single-label', 'multi-label'] },
        maxTokens: whole('The most that its encoder reads of a text.'),
      },
      {
        thresholds: list(figure('For a multi-label model: the probability from which that label applies.')),
        isPairs: { type: 'boolean', description: 'Whether it reads pairs. Left out: it takes texts and pairs alike.' },
        maxError: figure('The error that the server promises to a request that names none.'),
        levelSeparator: text('For a hierarchy: what stands between the levels of a label.'),
      },
    ),
    401: failures[401],
  },
};

export const metricsSchema: FastifySchema = {
  operationId: 'metrics',
  summary: 'Give metrics for Prometheus',
  response: {
    200: { description: "Prometheus's text format.", content: { 'text/plain': { schema: { type: 'string' } } } },
    401: failures[401],
  },
};

export const healthSchema: FastifySchema = {
  operationId: 'health',
  summary: 'Tell that the server is up, even while the model is busy',
  security: [],
  response: {
    200: record('It takes requests.', { status: text('Always `ok`.'), waiting: whole('Texts not yet answered.') }),
    503: failure('The server is stopping.'),
  },
};
