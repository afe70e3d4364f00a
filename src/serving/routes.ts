// The routes that use the model or tell of it, and so need the token.
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { checkLabel, type Explanation } from '../classifiers/explanation.js';
import type { Abstention, Prediction, PredictOptions } from '../classifiers/prediction.js';
import { innerTextOf, type TextOrPair } from '../data/pairs.js';
import { abstentionFor, decide, keepLikeliest } from './decision.js';
import type { Exchanges } from './exchanges.js';
import { LIMITS } from './limits.js';
import type { Metrics } from './metrics.js';
import { BATCH_TEXTS, BATCH_TOKENS, type BatchQueue, estimateTokens, type Work } from './queue.js';
import { Refusal } from './refusals.js';
import { explainSchema, labelSchema, metricsSchema, modelSchema, predictSchema } from './schemas.js';
import type { ServedModel } from './served-model.js';
import type { Supervisor } from './supervisor.js';
import { Tally } from './tally.js';
import { labelUpload, type Upload } from './uploads.js';

declare module 'fastify' {
  interface FastifyRequest {
    /** These are for the log. */
    startedAt: number;
    taken?: { model: string; texts?: number };
  }
}

export interface Services {
  models: Supervisor;
  queue: BatchQueue;
  exchanges: Exchanges;
  metrics: Metrics;
  /** What to tell the client of an error. */
  refuse(error: Error, request: FastifyRequest): Refusal;
  /** Logs and counts a request that a route has answered past Fastify. */
  record(request: FastifyRequest, status: number): void;
}

type Texts = { Body: { texts: TextOrPair[]; label?: string; topK?: number } & PredictOptions };
type File = {
  Body: Buffer | undefined;
  Querystring: Omit<Upload, 'bytes'> & { threshold?: string; maxError?: string };
};

const MODEL_HEADER = 'acbilstm-model';

function innerTexts(texts: TextOrPair[], { info }: ServedModel): string[] {
  return texts.map((given, at) => innerTextOf(given, info, `texts[${at}]`));
}

export function addModelRoutes(app: FastifyInstance, services: Services): void {
  const { models, queue, exchanges, metrics } = services;
  const works = new WeakMap<ServedModel, Work<Prediction>[]>();
  const uploads = new Tally();
  const explanations = { count: 0, wanted: new Set<number>() };

  /** Each model has its own, so no batch holds the requests of two. Routed texts cost a little more, and go apart. */
  function predicting(model: ServedModel, { minConfidence }: Abstention): Work<Prediction> {
    const both =
      works.get(model) ??
      [false, true].map((isRouted) => ({
        cost: 1,
        tokensOf: (text: string) => estimateTokens(text, model.info.maxTokens),
        run: (texts: string[]) => model.call('predict', texts, isRouted),
      }));
    works.set(model, both);
    return both[Number(minConfidence !== undefined)];
  }

  /** Gives the request to the current model, which a reload then keeps until `answer` has ended. */
  function withModel<Result>(
    reply: FastifyReply,
    texts: number | undefined,
    answer: (model: ServedModel, signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    const model = models.current;
    reply.request.taken = { model: model.info.hash, texts };
    reply.header(MODEL_HEADER, model.info.hash);
    return model.requests.during(() => answer(model, exchanges.accept(reply.raw)));
  }

  async function predict(
    model: ServedModel,
    texts: string[],
    abstention: Abstention,
    signal: AbortSignal,
  ): Promise<Prediction[]> {
    const predictions = (await queue.submit(predicting(model, abstention), texts, signal)).map((one) =>
      decide(one, abstention),
    );
    metrics.predicted(predictions);
    return predictions;
  }

  app.post<Texts>('/predict', { schema: predictSchema }, ({ body }, reply) =>
    withModel(reply, body.texts.length, async (model, signal) => {
      const abstention = abstentionFor(model, body);
      queue.checkRoom(predicting(model, abstention), body.texts.length);
      const predictions = await predict(model, innerTexts(body.texts, model), abstention, signal);
      return { predictions: predictions.map((one) => keepLikeliest(one, body.topK)) };
    }),
  );

  app.post<Texts>('/explain', { schema: explainSchema }, ({ body: { texts, label } }, reply) =>
    withModel(reply, texts.length, async (model, signal) => {
      checkLabel(label, model.info);
      const inner = innerTexts(texts, model);
      const id = explanations.count++;
      // A text with its shortened copies is a batch already.
      const explaining: Work<Explanation> = {
        cost: BATCH_TEXTS,
        tokensOf: () => BATCH_TOKENS,
        async run([text]) {
          const explanation = await model.call('explain', { id, text, label }, [...explanations.wanted]);
          return explanation ? [explanation] : [];
        },
      };
      queue.checkRoom(explaining, texts.length);
      explanations.wanted.add(id);
      const explained = await queue.submit(explaining, inner, signal).finally(() => explanations.wanted.delete(id));
      return { explanations: explained.map((one) => decide(one, {})) };
    }),
  );

  app.register(async (files) => {
    files.removeAllContentTypeParsers();
    files.addContentTypeParser('*', { parseAs: 'buffer' }, (_, bytes, done) => done(null, bytes));
    files.post<File>('/label', { schema: labelSchema, bodyLimit: LIMITS.fileBytes }, async (request, reply) => {
      const { threshold, maxError, ...upload } = request.query;
      const options = {
        threshold: Number(threshold ?? 0),
        maxError: maxError === undefined ? undefined : Number(maxError),
      };
      const bytes = request.body;
      if (!(options.threshold >= 0 && options.threshold <= 1)) throw new Refusal(400, 'threshold must be from 0 to 1.');
      if (!bytes?.length) throw new Refusal(400, 'The file is empty.');
      if (uploads.count >= LIMITS.filesAtOnce)
        throw new Refusal(429, 'Other files are being labelled; try again later.');
      await uploads.during(() =>
        withModel(reply, undefined, (model, signal) => {
          const abstention = abstentionFor(model, options);
          const label = (texts: string[]): Promise<Prediction[]> => predict(model, texts, abstention, signal);
          return streamEvents(reply, labelUpload({ ...upload, bytes }, model.source, label, signal), services);
        }),
      );
    });
  });

  app.get('/model', { schema: modelSchema }, () => models.current.info);
  app.get('/metrics', { schema: metricsSchema }, (_, reply) => {
    reply.type(metrics.registry.contentType);
    return metrics.registry.metrics();
  });
}

/** One line of JSON for each. An error before the first is an answer like any other, and a later one is the last line. */
async function streamEvents(
  reply: FastifyReply,
  events: ReturnType<typeof labelUpload>,
  { refuse, record }: Services,
): Promise<void> {
  const { raw, request } = reply;
  let status = 200;
  try {
    for await (const event of events) {
      if ('rows' in event) {
        if (request.taken) request.taken.texts = event.rows;
        reply.hijack();
        // The second header keeps nginx from holding the progress back.
        raw.writeHead(status, {
          'content-type': 'application/x-ndjson',
          'x-accel-buffering': 'no',
          [MODEL_HEADER]: request.taken?.model,
        });
      }
      raw.write(`${JSON.stringify(event)}\n`);
    }
  } catch (error) {
    if (!raw.headersSent) throw error;
    const { statusCode, message } = refuse(error as Error, request);
    status = statusCode;
    raw.write(`${JSON.stringify({ error: message })}\n`);
  }
  record(request, status);
  raw.end();
}
