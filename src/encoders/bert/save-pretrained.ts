// Writes a BERT as the transformers library does. ERNIE and XLM-RoBERTa are written as the plain BERTs that they were read as.
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { writeSynced } from '../../storage/files.js';
import { safetensorsParts } from '../../storage/safetensors.js';
import type { Weights } from '../../support/arrays.js';
import type { Reporter } from '../../support/reporter.js';
import { locatePretrained, type PretrainedState } from '../frozen-encoder.js';
import { frozenLayersOf } from './bundle.js';
import type { BertSettings } from './definition.js';
import { asStored, type BertHead, readBertHead, readBertShape, readBertWeights, WEIGHT_FILES } from './pretrained.js';
import { loadTokenizer } from './tokenizer.js';

export interface TransformersContents {
  /** An empty folder. */
  folder: string;
  state: PretrainedState;
  /** The encoder's weights that have trained. The rest are the pretrained ones. */
  trained: Weights;
  /** Left out, the encoder is written alone. `config` has the keys that it adds to config.json. */
  head?: Required<BertHead> & { config: object };
}

export interface WrittenFolder {
  /** Whether the run computed every layer as transformers does, with no rounding. */
  isExact: boolean;
  /** Where transformers will not do as the run did, each in whole sentences. */
  notes: string[];
}

function writeJson(path: string, content: object): Promise<void> {
  return writeSynced(path, `${JSON.stringify(content, null, 2)}\n`);
}

async function readJsonIfPresent(path: string): Promise<Record<string, unknown> | undefined> {
  return existsSync(path) ? JSON.parse(new TextDecoder().decode(await readFile(path))) : undefined;
}

/** The model's own files, with the run's lower-casing and length limit. Gives the id of the padding token. */
async function writeTokenizer(from: string, to: string, settings: BertSettings): Promise<number> {
  const { normalizers, source } = await loadTokenizer(from, settings);
  const [{ addedTokens, preTokenizers, pair }] = source;
  const json = await readJsonIfPresent(join(from, 'tokenizer.json'));
  if (json) {
    const stages = normalizers.map((stage) =>
      stage.type === 'BertNormalizer' ? { ...stage, strip_accents: stage.strip_accents ?? null } : stage,
    );
    const normalizer = stages.length === 1 ? stages[0] : { type: 'Sequence', normalizers: stages };
    await writeSynced(
      join(to, 'tokenizer.json'),
      JSON.stringify({ ...json, normalizer, truncation: null, padding: null }),
    );
  } else {
    await writeSynced(join(to, 'vocab.txt'), await readFile(join(from, 'vocab.txt')));
  }
  // BertTokenizer makes its stages anew from this config, so any other kind needs the class that takes the file as it is.
  const isBerts =
    [...normalizers, ...preTokenizers].map(({ type }) => type).join() === 'BertNormalizer,BertPreTokenizer';
  const [first] = normalizers;
  const padding = addedTokens.find(({ content }) => /^(\[PAD\]|<pad>)$/.test(content));
  await writeJson(join(to, 'tokenizer_config.json'), {
    pad_token: padding?.content,
    ...(await readJsonIfPresent(join(from, 'tokenizer_config.json'))),
    ...(isBerts
      ? {
          tokenizer_class: 'BertTokenizer',
          do_lower_case: first.lowercase !== false,
          strip_accents: first.strip_accents ?? null,
          tokenize_chinese_chars: first.handle_chinese_chars !== false,
        }
      : { tokenizer_class: 'PreTrainedTokenizerFast' }),
    ...(pair.segment > 0 && { model_input_names: ['input_ids', 'token_type_ids', 'attention_mask'] }),
    model_max_length: settings.maxTokens,
    truncation_side: 'right',
    padding_side: 'right',
    // These would name code or files that the folder does not have.
    auto_map: undefined,
    name_or_path: undefined,
    special_tokens_map_file: undefined,
    tokenizer_file: undefined,
  });
  return padding?.id ?? 0;
}

function roundedLayersOf({ precision, adapterRank }: BertSettings, frozenLayers: number, layers: number): number {
  return precision === 'int8' && adapterRank ? layers : frozenLayers;
}

function notesOn({ precision, cut, maxTokens }: BertSettings, roundedLayers: number): string[] {
  const rounded = `${roundedLayers} layer${roundedLayers === 1 ? '' : 's'}`;
  return [
    roundedLayers > 0 &&
      (precision === 'int8'
        ? `The run computed ${rounded} in int8, and the folder has them in fp32, so the answers differ. For the same answers, train with encoder.precision fp32.`
        : `The run rounded the vectors of ${rounded} to half precision, and transformers does not, so the last digits differ.`),
    cut === 'head'
      ? `Pass truncation=True, to cut a long text at ${maxTokens} tokens as the run did.`
      : `The run kept both ends of a text of over ${maxTokens} tokens. With truncation=True, transformers keeps only its start, so the answers to such texts differ.`,
  ].filter((note) => note !== false);
}

export async function savePretrained(
  settings: BertSettings,
  reporter: Reporter,
  { folder: to, state, trained, head }: TransformersContents,
): Promise<WrittenFolder> {
  const { folder: from } = await locatePretrained(settings, reporter, state);
  const full = await readBertShape(from);
  const { firstPosition: _, hasTaskVector: __, ...plain } = full;
  const shape = { ...plain, layers: settings.layers ?? full.layers };
  const frozenLayers = frozenLayersOf(settings, shape.layers);
  const weights = { ...(await readBertWeights(from, { ...full, layers: frozenLayers })), ...trained };
  const top = head ?? { pooler: (await readBertHead(from, full)).pooler };
  // Older versions of transformers refuse a file that does not name its framework.
  await writeSynced(join(to, WEIGHT_FILES[0]), safetensorsParts(asStored(weights, shape, top), { format: 'pt' }));
  await writeJson(join(to, 'config.json'), {
    architectures: ['BertModel'],
    model_type: 'bert',
    num_hidden_layers: shape.layers,
    num_attention_heads: shape.heads,
    hidden_size: shape.width,
    intermediate_size: shape.innerWidth,
    hidden_act: 'gelu',
    vocab_size: shape.vocabularySize,
    max_position_embeddings: shape.maxPositions,
    type_vocab_size: weights['embeddings.type'].shape[0],
    layer_norm_eps: shape.epsilon,
    pad_token_id: await writeTokenizer(from, to, settings),
    ...head?.config,
  });
  const noPooler =
    'The pretrained model has no pooler. Load the folder with add_pooling_layer=False, or that layer will be random.';
  const roundedLayers = roundedLayersOf(settings, frozenLayers, shape.layers);
  return {
    isExact: roundedLayers === 0,
    notes: [...(top.pooler ? [] : [noPooler]), ...notesOn(settings, roundedLayers)],
  };
}
