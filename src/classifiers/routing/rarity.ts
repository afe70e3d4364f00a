// How rare a text's characters, and its pairs of neighbouring ones, were in training. It needs nothing of the model.
import { mixed } from '../../data/hashing.js';
import { partsOf } from '../../data/pairs.js';

const CHARACTERS_READ = 256;
/** So crowded a table finds a fifth of all n-grams present, or more, and no text can be pieced together from it. */
const [BUCKETS_PER_NGRAM, MOST_BUCKETS] = [4, 2 ** 18];
/** A byte then holds the IDF among up to 39,000 texts. */
const STEPS_PER_NAT = 12;

function hashesOf(text: string): number[] {
  const hashes: number[] = [];
  for (const part of partsOf(text)) {
    const read = part.slice(0, CHARACTERS_READ).toLowerCase();
    for (let at = 0; at < read.length; at++) {
      const code = read.charCodeAt(at);
      hashes.push(mixed(code) >>> 2);
      if (at > 0) hashes.push(mixed((read.charCodeAt(at - 1) << 16) | code) >>> 2);
    }
  }
  return hashes;
}

/** A hash table of the n-grams' inverse document frequencies. */
export function fitRarity(texts: string[]): Int8Array {
  const documents = new Map<number, number>();
  for (const text of texts) {
    for (const hash of new Set(hashesOf(text))) documents.set(hash, (documents.get(hash) ?? 0) + 1);
  }
  const counts = new Int32Array(Math.min(BUCKETS_PER_NGRAM * documents.size + 1, MOST_BUCKETS));
  for (const [hash, count] of documents) counts[hash % counts.length] = Math.max(counts[hash % counts.length], count);
  return new Int8Array(counts.map((count) => Math.round(STEPS_PER_NAT * Math.log((texts.length + 1) / (count + 1)))));
}

/** The mean over the text's n-grams. */
export function rarityOf(text: string, table: ArrayLike<number>): number {
  const hashes = hashesOf(text);
  return hashes.reduce((sum, hash) => sum + table[hash % table.length], 0) / (STEPS_PER_NAT * hashes.length || 1);
}
