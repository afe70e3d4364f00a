// A kind of encoder. Its file is read with every config, so it imports the code that does the work only when asked to.
import { z } from 'zod';
import type { HostTensors } from '../engine/engine.js';
import type { Weights } from '../support/arrays.js';
import { type Definition, declared, type TypedSettings, type WithCommon, withCommon } from '../support/plugins.js';
import type { Reporter } from '../support/reporter.js';
import type { Recipe } from '../support/settings.js';
import { cutSetting, type TextPipelineSettings } from '../text/settings.js';
import type { AnalysedText } from '../text/words.js';
import type { TransformersContents, WrittenFolder } from './bert/save-pretrained.js';
import type { Context, Encoder } from './encoder.js';
import type { FrozenModel, PretrainedState } from './frozen-encoder.js';
import type { PromptedEncoder } from './prompted.js';
import type { WordTable } from './static/table.js';

/** Every encoder has these. */
export const commonSettings = {
  maxTokens: z.int().min(1).max(8192).default(128).describe('A longer text is cut.'),
  cut: cutSetting,
};

/** A run's settings, as far as an encoder may depend on them. */
export type EncoderConfig<Own> = Omit<TextPipelineSettings, 'encoder'> & { seed: number; encoder: Own };

export type SplitTexts = Record<'train' | 'dev' | 'test', string[]>;

/** A new encoder is made from the training texts, and a saved one from its checkpoint. With both, it may grow. */
export interface EncoderSource {
  /** `Encoder.state`, and the checkpoint's files, among which are `Encoder.files`. */
  saved?: { state: unknown; files: Record<string, Uint8Array> };
  training?: {
    /** Nothing may be learnt from those of dev and test. */
    texts: SplitTexts;
    /** The training texts' kept and weighted words. */
    words(): Promise<AnalysedText[]>;
    /** The same run has opened this encoder before. */
    isResumed: boolean;
  };
}

type Caller = Omit<Context, 'engine'>;

interface EncoderParts<Schema extends TypedSettings, Own> {
  /** Its `type` names the encoder. `maxTokens` and `cut` are added to it. */
  settings: Schema;
  open(config: EncoderConfig<Own>, source: EncoderSource, context: Context): Promise<Encoder>;
  /** Refuses training settings that it cannot work with. */
  check?(settings: Own, training: { epochs: number; accumulation: number }): void;
  /** The SHA-256 of each file that it is made from, so that an experiment trains again when one changes. */
  identity?(settings: Own, reporter: Reporter): Promise<string[]>;
  /** The settings, or whole sections, that make no difference with it. */
  unused?(settings: Own): string[];
  /** The settings as an export keeps them, with no path of this machine. */
  portable?(settings: Own): Own;
  /** If it can be fine-tuned through adapters. */
  adapters?: {
    /** The one of its settings that turns them on. */
    setting: string;
    recipe: Recipe;
    /** The layers that could have them. It downloads the pretrained network. */
    countLayers(settings: Own, reporter: Reporter): Promise<number>;
    /** From the weights that have trained to whole layers. With `isRounded`, they are in the precision of prediction. */
    merge(
      settings: Own,
      reporter: Reporter,
      given: { state: PretrainedState; trained: Weights; isRounded: boolean },
    ): Promise<HostTensors>;
  };
  /** Whether it reads the text itself, and not the words that the segmenter finds. */
  readsRawText?: boolean;
  /** Whether it reads the two texts of a pair together, and tells them apart. */
  readsPairs?: boolean;
  /** For `data check`, which downloads nothing. Left out, a token is a word. */
  tokenizerOnDisk?(config: EncoderConfig<Own>): Promise<Pick<Encoder, 'tokenize'> | undefined>;
  /** If `encoder.model` names a pretrained network: downloads that and reads its tokenizer, but not its weights. */
  findPretrained?(settings: Own, reporter: Reporter, saved?: PretrainedState): Promise<FrozenModel>;
  /** If a text's first token stands for all of it: the pretrained dense layer on that token, where the model has one. */
  readPooler?(settings: Own, reporter: Reporter, state: PretrainedState): Promise<Weights | undefined>;
  /** If it has a token for a blank: the frozen encoder, reading `prompt` after each text. */
  openPrompted?(
    config: EncoderConfig<Own>,
    prompt: string,
    source: EncoderSource,
    context: Context,
  ): Promise<PromptedEncoder>;
  /** If the transformers library can run it: writes all its layers, frozen and trained, as that library would. */
  writeTransformers?(settings: Own, reporter: Reporter, contents: TransformersContents): Promise<WrittenFolder>;
  /** Copies what prediction reads of that network into the empty folder `to`, which an export then has as its `model`. */
  bundle?(settings: Own, to: string, reporter: Reporter, saved: PretrainedState): Promise<void>;
  /** If each word has one fixed vector: the table of a new run. */
  wordTable?(config: EncoderConfig<Own>, texts: SplitTexts, caller: Caller): Promise<WordTable>;
  /** If that table is trained and cached: all that it depends on but the data, so that an experiment trains it once. */
  trainedTableKey?(config: EncoderConfig<Own>): unknown[] | undefined;
}

type Complete<Schema extends TypedSettings> = WithCommon<Schema, typeof commonSettings>;

export type EncoderDefinition<Schema extends TypedSettings = TypedSettings> = Pick<Definition, 'section'> &
  EncoderParts<Schema, z.output<Schema>>;

export function defineEncoder<Schema extends TypedSettings>(
  parts: EncoderParts<Schema, z.output<Complete<Schema>>>,
): EncoderDefinition<Complete<Schema>> {
  const definition = declared('encoder', parts, 'open');
  return { ...definition, settings: withCommon(parts.settings, commonSettings) } as never;
}
