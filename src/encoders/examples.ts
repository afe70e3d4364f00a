// From texts to examples: one by one for prediction, and in threads for training. Both ways give the same bits.
import { setImmediate } from 'node:timers/promises';
import { unlessAborted } from '../support/errors.js';
import type { Reporter } from '../support/reporter.js';
import type { Routine } from '../support/threads.js';
import { alignUnits, type Unit, unitsOf, weighUnits } from '../text/align.js';
import { type Chunk, type Reading, readCorpus, readWords, type WordsJob } from '../text/corpus.js';
import { reportCut } from '../text/cut.js';
import { type AnalysedText, fitRules, TextPipeline } from '../text/pipeline.js';
import { Lexicon } from '../text/weighting.js';
import type { Tokenizer } from './bert/tokenizer.js';
import type { EncoderConfig, EncoderSource, SplitTexts } from './definition.js';
import type { Context, Encoder, Example } from './encoder.js';
import { loadTokenPacker, type PackedTokens } from './packed-tokens.js';
import { type EncoderSettings, encoders } from './registry.js';
import type { TokensSetup } from './tokens-main.js';

type Settings = EncoderConfig<EncoderSettings>;

interface TextPath {
  settings: Settings;
  pipeline: TextPipeline;
  encoder: Encoder;
}

/** The examples of some consecutive texts, and how many of those are cut. */
interface Encoded {
  examples: Example[];
  cut: number;
}

/** What one position is. */
export function unitOf({ encoder, settings }: Omit<TextPath, 'pipeline'>): 'word' | 'token' {
  return encoder.unit ?? settings.text.unit;
}

/** A text with no words is one zero vector. */
function exampleOf(ids: Int32Array, units: Unit[]): Example {
  return { ids, units: units.length > 0 ? units : [{ firstToken: 0, tokenCount: 1, weight: 0 }] };
}

function encode(texts: AnalysedText[], encoder: Encoder, settings: Settings): Encoded {
  let cut = 0;
  const examples = texts.map((text) => {
    const { ids, spans, isCut } = encoder.tokenize(text);
    cut += Number(isCut);
    return exampleOf(ids, alignUnits(text.words, spans, unitOf({ encoder, settings })));
  });
  return { examples, cut };
}

/** Joins the pieces of one part, and says how many of its texts are cut. */
function gather(pieces: Encoded[], what: string, settings: Settings, reporter: Reporter): Example[] {
  const examples = pieces.flatMap((piece) => piece.examples);
  const cut = pieces.reduce((sum, piece) => sum + piece.cut, 0);
  reportCut(cut, examples.length, what, settings.encoder, reporter);
  return examples;
}

/** Makes a chunk's units at once, while other threads still work, and returns the step that weighs them. */
function unpack(chunk: Chunk, packed: PackedTokens): (lexicon: Lexicon) => Encoded {
  const { ids, idBounds, overlaps, overlapBounds, cut } = packed;
  const units = Array.from({ length: chunk.length }, (_, at) =>
    unitsOf(overlaps, overlapBounds[at], overlapBounds[at + 1]),
  );
  return (lexicon) => {
    const examples = units.map((own, at) => {
      weighUnits(own, overlaps, overlapBounds[at], lexicon.weigh(chunk.lexemesOf(at)));
      return exampleOf(ids.subarray(idBounds[at], idBounds[at + 1]), own);
    });
    return { examples, cut };
  };
}

/** Lets signal handlers run after each chunk. */
async function mapChunks<Item>(parts: Item[][], finish: (item: Item) => Encoded): Promise<Encoded[][]> {
  const results = parts.map((): Encoded[] => []);
  for (const [part, items] of parts.entries()) {
    for (const item of items) {
      results[part].push(finish(item));
      await setImmediate();
    }
  }
  return results;
}

/** Each thread tokenises and aligns the texts that it segments. */
async function encodeInThreads(
  parts: string[][],
  job: WordsJob,
  tokenizer: Tokenizer,
  unit: 'word' | 'token',
  reading: Reading,
): Promise<Encoded[][]> {
  const { rules, lexicon } = job;
  const routine: Routine<string[], PackedTokens> = {
    open: () => loadTokenPacker(rules, unit, tokenizer),
    program: 'encoders/tokens-main.js',
    setup: (): TokensSetup => ({ tokenizerSource: JSON.stringify(tokenizer.source), rules, unit }),
  };
  const unweighed = await readCorpus(parts, { ...job, routine, keep: unpack }, reading);
  return mapChunks(unweighed, (weigh) => weigh(lexicon));
}

export function examplesOf(path: TextPath, texts: string[], what: string, reporter: Reporter): Example[] {
  const analysed = texts.map((text) => path.pipeline.analyse(text));
  return gather([encode(analysed, path.encoder, path.settings)], what, path.settings, reporter);
}

/** What an earlier run has settled. The rest is fitted to the training texts. */
interface Inheritance extends Pick<EncoderSource, 'saved'> {
  pipeline?: TextPipeline;
  isResumed: boolean;
}

/** Fits the text path to the training texts. The held-out ones are read in the same pass, and teach it nothing. */
export async function prepareExamples(
  settings: Settings,
  texts: SplitTexts,
  { pipeline: inherited, saved, isResumed }: Inheritance,
  context: Context,
): Promise<Omit<TextPath, 'settings'> & Record<keyof SplitTexts, Example[]>> {
  const { engine, reporter, signal } = context;
  const reading = { threads: engine.threads, reporter, signal };
  const parts = [texts.train, texts.dev, texts.test];
  const rules = inherited?.rules ?? (await unlessAborted(fitRules(settings, texts.train, reading), signal));
  const lexicon = inherited?.newLexicon() ?? new Lexicon(settings.weighting);
  const job = { rules, lexicon, isLearning: !inherited };

  // An encoder with a tokenizer of its own asks for no words, and then each thread segments and tokenises in one go.
  let chunks: Promise<Chunk[][]> | undefined;
  const segmented = (): Promise<Chunk[][]> => (chunks ??= readWords(parts, job, reading));
  const words = async (): Promise<AnalysedText[]> => (await segmented())[0].flatMap((chunk) => chunk.analysed(lexicon));
  const source = { saved, training: { texts, words, isResumed } };
  const encoder = await encoders.of(settings.encoder).open(settings, source, context);
  const encoded =
    encoder.tokenizer && !chunks
      ? await encodeInThreads(parts, job, encoder.tokenizer, unitOf({ encoder, settings }), reading)
      : await mapChunks(await segmented(), (chunk) => encode(chunk.analysed(lexicon), encoder, settings));
  const [train, dev, test] = ['training', 'dev', 'test'].map((part, at) =>
    gather(encoded[at], `${part} texts`, settings, reporter),
  );
  const pipeline = inherited ?? (await TextPipeline.create(settings, rules, lexicon.counts));
  return { pipeline, encoder, train, dev, test };
}
