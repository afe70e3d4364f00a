// The process that holds one of `serve`'s models. See supervisor.ts.
import { existsSync, rmSync } from 'node:fs';
import type { Classifier } from '../classifiers/classifier.js';
import { type Explanation, explainText, wordsToExplain } from '../classifiers/explanation.js';
import { type Prediction, predictTexts } from '../classifiers/prediction.js';
import type { Promises } from '../classifiers/routing/promises.js';
import { Router } from '../classifiers/routing/router.js';
import { withPlugins } from '../config/plugins.js';
import { joinParts } from '../data/pairs.js';
import { routingFinder } from '../runs/routing.js';
import { type LoadOptions, openSavedModel, segmenterOf } from '../runs/saved-model.js';
import { UserError } from '../support/errors.js';
import { onceEach } from '../support/once-each.js';
import type { Segmenter } from '../text/segmenter.js';
import { answerCalls, parentReporter } from './child-calls.js';
import { decide } from './decision.js';
import { hashOf, writeCopy } from './model-copy.js';
import type { ModelFacts } from './model-info.js';
import { estimateTokens } from './queue.js';
import { inSlices } from './sliced-explanations.js';

/** What it takes to open a model in another process. */
export interface ModelSource {
  checkpoint: string;
  set: LoadOptions['set'];
  plugins: string[];
  maxError?: number;
}

export type Loaded = ModelFacts & { promises?: Promises };

export type ModelCalls = typeof calls;

const SAMPLE = '这是一条用来预热模型的中文标题';
/** Each size of batch is a graph to compile. */
const WARM_UP_SIZES = [1, 2, 4, 8, 16, 32, 64];

// A line for each batch with a long text in it would flood the log.
const reporter = onceEach(parentReporter);

let classifier: Classifier;
let segment: Segmenter;
let maxTokens: number;
let router: Router | undefined;
/** For the server's own `maxError`. */
let minConfidence: number | undefined;
/** By the number of their request. */
const explanations = new Map<number, ReturnType<typeof inSlices>>();

const calls = {
  /** Resolves once the model is warm. A first load writes the folder `copy`, and a restart must find the same `hash`. */
  load({ checkpoint, set, plugins, maxError }: ModelSource, first: { copy: string; hash?: string }): Promise<Loaded> {
    // The server removes the copy, unless it is killed.
    process.on('exit', () => process.connected || (existsSync(first.copy) && rmSync(first.copy, { recursive: true })));
    return withPlugins(plugins, async () => {
      const saved = await openSavedModel(checkpoint, { set, reporter });
      const hash = hashOf(saved.files);
      if (first.hash === undefined) await writeCopy(first.copy, checkpoint, saved.files, reporter);
      else if (hash !== first.hash) throw new UserError(`${checkpoint} now gives another model.`);
      [classifier, segment] = [await saved.load(), await segmenterOf(saved)];
      if (maxError) ({ router, minConfidence } = await routingFinder(saved, classifier, reporter)(maxError));
      else router = Router.load(saved.files);
      const sample = joinParts(saved.isPairs ? [SAMPLE, SAMPLE] : [SAMPLE]);
      for (const size of WARM_UP_SIZES) await calls.predict(Array(size).fill(sample), maxError !== undefined);
      if (!saved.isPairs) await explainText(classifier, SAMPLE, segment(SAMPLE));
      const { labels, type, thresholds, state } = classifier.task;
      maxTokens = saved.config.encoder.maxTokens;
      return {
        labels,
        hash,
        task: type,
        thresholds,
        levelSeparator: state.levelSeparator,
        isPairs: saved.isPairs,
        maxTokens,
        maxError,
        promises: router?.state,
      };
    });
  },
  predict(texts: string[], isRouted = false): Promise<Prediction[]> {
    return predictTexts(classifier, texts, isRouted ? { router } : {});
  },
  /** Does a slice of a request's explanation, and gives null until that is whole. Those not `wanted` are dropped. */
  async explain(
    { id, text, label }: { id: number; text: string; label?: string },
    wanted: number[],
  ): Promise<Explanation | null> {
    for (const other of explanations.keys()) if (!wanted.includes(other)) explanations.delete(other);
    const name = `The text that begins "${[...text.trim()].slice(0, 10).join('')}"`;
    const advance =
      explanations.get(id) ??
      inSlices(
        classifier,
        (part) => estimateTokens(part, maxTokens),
        async (sliced) => explainText(sliced, text, wordsToExplain(text, name, segment), label),
      );
    explanations.delete(id);
    const explanation = await advance();
    if (!explanation) explanations.set(id, advance);
    if (!explanation || minConfidence === undefined) return explanation;
    // Its label is an answer like any other, so the server's promise covers it.
    const [{ confidence, unfamiliarity }] = await calls.predict([text], true);
    return decide({ ...explanation, confidence, unfamiliarity }, { minConfidence });
  },
};

answerCalls(calls);
