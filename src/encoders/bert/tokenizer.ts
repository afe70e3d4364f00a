import { isPair, offsetAfter, partsOf } from '../../data/pairs.js';
import { sha256 } from '../../storage/files.js';
import { UserError } from '../../support/errors.js';
import { type Cut, keptOf, shareLimit } from '../../text/cut.js';
import type { Span } from '../../text/spans.js';
import { inSegment } from './segments.js';
import type { AddedToken, Stage, TokenizerDescription } from './tokenizer-files.js';
import { type Scanner, type Tokens, withMemory } from './tokenizer-memory.js';
import { createModel } from './tokenizer-models.js';
import { createNormalizer, createPreTokenizer, sliceTraced, type Traced } from './tokenizer-text.js';

export interface Encoding {
  /** At most `maxTokens`, with the special tokens that open and close a text. segments.ts has those of a pair. */
  ids: Int32Array;
  /** Where each token is in the text. The special tokens around a text have empty spans. */
  spans: Span[];
  isCut: boolean;
}

export interface TokenizerOptions {
  lowercase: 'auto' | boolean;
  maxTokens: number;
  cut?: Cut;
}

export interface Tokenizer {
  /** What `createTokenizer` made it from, so that another thread can make the same. */
  source: [TokenizerDescription, TokenizerOptions];
  /** Those of the description, with the lower-casing that the options come to. */
  normalizers: Stage[];
  vocabularySize: number;
  /** Of the tokens in the order of their ids, whichever file they came from. */
  vocabularySha256: string;
  encode(text: string): Encoding;
  /** The same with the ids in a plain array, which costs less to make. */
  tokensOf(text: string): Tokens & { isCut: boolean };
}

/** Bounds the work on a huge text. Real tokens average under 6 characters, so the cut at `maxTokens` comes first. */
export const CHARACTERS_READ_PER_TOKEN = 64;

/** Tables are often padded: ERNIE 1.0 has 17,964 tokens for 18,000 rows. Far fewer mean another model's vocabulary. */
const MIN_SHARE_OF_ROWS = 0.9;

/** Refuses a tokenizer that cannot be the one that a word table of `rows` rows was trained with. */
export function checkVocabularyFits({ vocabularySize }: Tokenizer, rows: number, model: string): void {
  if (vocabularySize > rows || vocabularySize < rows * MIN_SHARE_OF_ROWS) {
    throw new UserError(
      `${model}: the tokenizer has ${vocabularySize} tokens, but the weights have vectors for ${rows}. ` +
        "Use the tokenizer's files that came with these weights.",
    );
  }
}

function hasCapitals(tokens: Iterable<string>): boolean {
  for (const token of tokens) {
    if (/[A-Z]/.test(token) && !/^(\[.+\]|<.+>)$/.test(token)) return true;
  }
  return false;
}

function withCase(normalizers: Stage[], lowercase: boolean): Stage[] {
  const others = normalizers.filter(({ type }) => type !== 'Lowercase');
  if (others.some(({ type }) => type === 'BertNormalizer')) {
    return others.map((stage) => (stage.type === 'BertNormalizer' ? { ...stage, lowercase } : stage));
  }
  if (!lowercase) return others;
  return others.length < normalizers.length ? normalizers : [...others, { type: 'Lowercase' }];
}

/** A stretch of text, with an id once it is known to be one token. */
type Section = Traced & { id?: number };

/** Cuts out the tokens that are matched as they are written, such as a literal `[MASK]`. */
function addedTokenSplitter(tokens: AddedToken[]): {
  occursIn(text: string): boolean;
  split(section: Section): Section[];
} {
  if (tokens.length === 0) return { occursIn: () => false, split: (section) => [section] };
  const longestFirst = tokens.toSorted((a, b) => b.content.length - a.content.length);
  const alternatives = longestFirst.map(({ content, single_word, lstrip, rstrip }) => {
    const literal = content.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
    const bounded = single_word ? `(?<![\\p{L}\\p{N}_])${literal}(?![\\p{L}\\p{N}_])` : literal;
    // The look-behind keeps a long run of spaces from being searched once for each of them.
    return `(${lstrip ? '(?:(?<!\\s)\\s+)?' : ''}${bounded}${rstrip ? '\\s*' : ''})`;
  });
  const pattern = new RegExp(alternatives.join('|'), 'gu');

  const occursIn = (text: string): boolean => text.search(pattern) >= 0;

  function split(section: Section): Section[] {
    if (section.id !== undefined || !occursIn(section.text)) return [section];
    const sections: Section[] = [];
    let from = 0;
    for (const match of section.text.matchAll(pattern)) {
      const { id } = longestFirst[match.indexOf(match[0], 1) - 1];
      sections.push(sliceTraced(section, from, match.index));
      from = match.index + match[0].length;
      sections.push({ ...sliceTraced(section, match.index, from), id });
    }
    return [...sections, sliceTraced(section, from)];
  }
  return { occursIn, split };
}

/** Loads the tokenizer in a model's folder. */
export async function loadTokenizer(folder: string, options: TokenizerOptions): Promise<Tokenizer> {
  // A worker thread is handed the description, and starts sooner without the schemas that check the files.
  const { describeTokenizer } = await import('./tokenizer-files.js');
  return createTokenizer(await describeTokenizer(folder), options);
}

/**
 * With `lowercase: 'auto'` it lower-cases if its files say so, and also if its vocabulary has no capitals, where `NBA`
 * could only be unknown.
 */
export function createTokenizer(
  description: TokenizerDescription,
  { lowercase, maxTokens, cut = 'head' }: TokenizerOptions,
): Tokenizer {
  const { path, addedTokens, opening, closing } = description;
  const specialCount = opening.length + closing.length;
  if (maxTokens <= specialCount) {
    throw new UserError(`encoder.maxTokens is ${maxTokens}, but special tokens take ${specialCount}. Raise it.`);
  }

  const model = createModel(description.model, path);
  const stages =
    lowercase === 'auto' && hasCapitals(model.ids.keys())
      ? description.normalizers
      : withCase(description.normalizers, lowercase !== false);
  const normalizers = stages.map((stage) => createNormalizer(stage, path));
  const preTokenizers = description.preTokenizers.map((stage) => createPreTokenizer(stage, path));

  const normalize = (input: Traced): Traced => normalizers.reduce((text, normalizer) => normalizer(text), input);
  const raw = addedTokenSplitter(addedTokens.filter((token) => !token.normalized));
  const { split: splitNormalized } = addedTokenSplitter(
    addedTokens
      .filter((token) => token.normalized)
      .map((token) => ({ ...token, content: normalize(trace(token.content)).text }))
      .filter((token) => token.content !== ''),
  );

  function wordsOf(parts: Section[]): Section[] {
    let sections = parts.flatMap((part) => (part.id === undefined ? splitNormalized(normalize(part)) : [part]));
    sections = sections.filter((section) => section.text !== '');
    for (const preTokenize of preTokenizers) {
      const words: Section[] = [];
      for (const section of sections) {
        for (const word of section.id === undefined ? preTokenize(section) : [section]) words.push(word);
      }
      sections = words;
    }
    return sections;
  }

  function addTokens(text: string, parts: Section[], enough: number, { ids, spans }: Tokens): void {
    for (const { text: word, origins, id } of wordsOf(parts)) {
      if (ids.length >= enough) break;
      let at = 0;
      for (const piece of id === undefined ? model.split(word) : [{ id, length: word.length }]) {
        const last = origins[at + piece.length - 1];
        ids.push(piece.id);
        spans.push({ start: origins[at], end: last + ((text.codePointAt(last) as number) > 0xffff ? 2 : 1) });
        at += piece.length;
      }
    }
  }

  // BERT's own stages look at one character at a time, so a text can be tokenised piece by piece.
  const isPiecewise =
    [...stages, ...description.preTokenizers].map(({ type }) => type).join() === 'BertNormalizer,BertPreTokenizer' &&
    addedTokens.every((token) => !token.normalized);
  const scanPlain: Scanner = (text, enough, tokens) => addTokens(text, [trace(text)], enough, tokens);
  const scanPiecewise = isPiecewise ? withMemory(scanPlain, idsIfApart) : undefined;

  /** A character stands apart if it joins neither of two letters around it. */
  function idsIfApart(character: string): number[] | undefined {
    const [first, ...others] = wordsOf([trace(`a${character}a`)]);
    if (first.text !== 'a' || others.pop()?.text !== 'a') return undefined;
    return others.flatMap((word) => model.split(word.text).map(({ id }) => id));
  }

  /** Adds a text's own tokens to `tokens`, and says whether some of the text is past what is read. */
  function scan(text: string, enough: number, tokens: Tokens): boolean {
    // The text pipeline has bounded a text whose tail counts.
    const read = cut === 'head' ? text.slice(0, maxTokens * CHARACTERS_READ_PER_TOKEN) : text;
    if (scanPiecewise && !raw.occursIn(read)) scanPiecewise(read, enough, tokens);
    else addTokens(read, raw.split(trace(read)), enough, tokens);
    return read.length < text.length;
  }

  function tokensOfPair(texts: string[]): Tokens & { isCut: boolean } {
    const { pair } = description;
    const specials = pair.opening.length + pair.middle.length + pair.closing.length;
    if (maxTokens < specials + 2) {
      throw new UserError(`encoder.maxTokens is ${maxTokens}, but a pair's special tokens take ${specials}. Raise it.`);
    }
    const sides = texts.map((text) => {
      const own: Tokens = { ids: [], spans: [] };
      return { ...own, isUnread: scan(text, Number.POSITIVE_INFINITY, own) };
    });
    const limits = shareLimit(
      sides.map(({ ids }) => ids.length),
      maxTokens - specials,
    );
    const [first, second] = sides.map(({ ids, spans }, side) => ({
      ids: keptOf(ids, limits[side], cut),
      spans: keptOf(spans, limits[side], cut),
    }));
    const offset = offsetAfter(texts[0]);
    const later = {
      ids: second.ids.map((id) => inSegment(pair.segment, id)),
      spans: second.spans.map(({ start, end }) => ({ start: start + offset, end: end + offset })),
    };
    const special = (ids: number[]): Tokens => ({ ids, spans: ids.map(emptySpan) });
    const pieces = [special(pair.opening), first, special(pair.middle), later, special(pair.closing)];
    return {
      ids: pieces.flatMap(({ ids }) => ids),
      spans: pieces.flatMap(({ spans }) => spans),
      isCut: sides.some(({ ids, isUnread }, side) => isUnread || ids.length > limits[side]),
    };
  }

  function tokensOf(text: string): Tokens & { isCut: boolean } {
    if (isPair(text)) return tokensOfPair(partsOf(text));
    const limit = maxTokens - specialCount;
    const enough = cut === 'head' ? opening.length + limit + 1 : Number.POSITIVE_INFINITY;
    const tokens = { ids: opening.slice(), spans: opening.map(emptySpan), isCut: false };
    tokens.isCut = scan(text, enough, tokens);
    if (tokens.ids.length > opening.length + limit) {
      const kept = <Item>(items: Item[]): Item[] =>
        items.slice(0, opening.length).concat(keptOf(items.slice(opening.length), limit, cut));
      Object.assign(tokens, { ids: kept(tokens.ids), spans: kept(tokens.spans), isCut: true });
    }
    for (const id of closing) {
      tokens.ids.push(id);
      tokens.spans.push(emptySpan());
    }
    return tokens;
  }

  function encode(text: string): Encoding {
    const { ids, spans, isCut } = tokensOf(text);
    return { ids: new Int32Array(ids), spans, isCut };
  }

  const vocabulary: string[] = Array(model.size);
  for (const [token, id] of model.ids) vocabulary[id] = token;
  for (const { content, id } of addedTokens) vocabulary[id] = content;
  const source: Tokenizer['source'] = [description, { lowercase, maxTokens, cut }];
  return {
    source,
    normalizers: stages,
    vocabularySize: vocabulary.length,
    vocabularySha256: sha256(vocabulary.join('\n')),
    encode,
    tokensOf,
  };
}

function trace(text: string): Traced {
  const origins: number[] = [];
  for (let index = 0; index < text.length; index++) {
    origins.push((text.codePointAt(index - 1) ?? 0) > 0xffff ? index - 1 : index);
  }
  return { text, origins };
}

function emptySpan(): Span {
  return { start: 0, end: 0 };
}
