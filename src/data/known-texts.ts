// Which texts a model has learnt from, kept so that no score counts them. docs/reference/checkpoints.md has the format.
import { type Boilerplate, learnBoilerplate } from './boilerplate.js';
import { KeyTable } from './hashing.js';
import type { Row } from './table.js';
import { keysOf, keysOfAll, wholeKeyOf } from './text-keys.js';

/** How many rows a score leaves out, by reason. */
export interface LeftOut {
  /** The model was trained on the text, but for case, width, spaces or punctuation. */
  trained: number;
  /** It was trained on the text with boilerplate or a few words more or fewer at its ends. */
  nearCopies: number;
  /** Only of a run's test rows: its dev rows have the text too, and chose the epoch and fitted the probabilities. */
  dev: number;
}

export const countLeftOut = ({ trained, nearCopies, dev }: LeftOut): number => trained + nearCopies + dev;

/**
 * A hash keeps this many bits more than it takes to number the texts. One look-up in 2^24 then matches by chance, and
 * three bytes are all that the file tells of any text.
 */
const SPARE_BITS = 24;
const MOST_BITS = 48;

/** The lowest `bits` bits of some keys, sorted, so that they tell nothing of the rows' order or labels either. */
class Hashes {
  private table: KeyTable | undefined;
  private readonly range: number;

  private constructor(
    private readonly bits: number,
    private readonly values: Float64Array,
  ) {
    this.range = 2 ** bits;
  }

  static of(keys: ArrayLike<number>): Hashes {
    const bits = Math.min(Math.ceil(Math.log2(keys.length + 1)) + SPARE_BITS, MOST_BITS);
    const range = 2 ** bits;
    const sorted = new Float64Array(keys).map((key) => key % range).sort();
    return new Hashes(
      bits,
      sorted.filter((value, at) => value !== sorted[at - 1]),
    );
  }

  static fromJSON({ bits, base64 }: StoredHashes): Hashes {
    const [bytes, width] = [Buffer.from(base64, 'base64'), Math.ceil(bits / 8)];
    return new Hashes(
      bits,
      new Float64Array(bytes.length / width).map((_, at) => bytes.readUIntLE(at * width, width)),
    );
  }

  toJSON(): StoredHashes {
    const width = Math.ceil(this.bits / 8);
    const bytes = Buffer.alloc(this.values.length * width);
    for (let at = 0; at < this.values.length; at++) bytes.writeUIntLE(this.values[at], at * width, width);
    return { bits: this.bits, base64: bytes.toString('base64') };
  }

  has(key: number): boolean {
    if (!this.table) {
      this.table = new KeyTable(this.values.length);
      for (const value of this.values) this.table.set(value, 1);
    }
    return this.table.get(key - Math.floor(key / this.range) * this.range) !== undefined;
  }
}

interface StoredHashes {
  bits: number;
  base64: string;
}

/** The texts of one training. Their pieces are not hashed one by one, since such hashes could be chained. */
type Batch<Set> = Record<'texts' | 'cores' | 'boilerplate', Set>;

export class KnownTexts {
  static readonly none = new KnownTexts([]);

  private constructor(
    private readonly batches: Batch<Hashes>[],
    private readonly dev?: Hashes,
  ) {}

  /** `others` are the rest of the same data. They only help to tell what is boilerplate or a template. */
  static of(texts: string[], others: string[] = []): KnownTexts {
    const { wholes, cores, starts, boilerplate, isTemplate } = keysOfAll(texts.concat(others));
    const ownCores = cores.slice(0, starts[texts.length]).filter((core) => !isTemplate(core));
    return new KnownTexts([
      {
        texts: Hashes.of(wholes.subarray(0, texts.length)),
        cores: Hashes.of(ownCores),
        boilerplate: Hashes.of([...boilerplate]),
      },
    ]);
  }

  static fromJSON(stored: Batch<StoredHashes>[]): KnownTexts {
    return new KnownTexts(
      stored.map(({ texts, cores, boilerplate }) => ({
        texts: Hashes.fromJSON(texts),
        cores: Hashes.fromJSON(cores),
        boilerplate: Hashes.fromJSON(boilerplate),
      })),
    );
  }

  toJSON(): Batch<Hashes>[] {
    return this.batches;
  }

  and(other: KnownTexts): KnownTexts {
    return new KnownTexts([...this.batches, ...other.batches]);
  }

  /** For scoring one part of a run's own rows. */
  forPart(part: 'dev' | 'test', { dev }: { dev: Row[] }): KnownTexts {
    if (part === 'dev') return this;
    return new KnownTexts(this.batches, Hashes.of(dev.map(({ text }) => wholeKeyOf(text))));
  }

  /** Why a score would leave the text out, if it would. `around` is the boilerplate of the texts that it comes with. */
  match(text: string, around?: Boilerplate): keyof LeftOut | undefined {
    const has = (key: number): boolean => around?.has(key) || this.batches.some((batch) => batch.boilerplate.has(key));
    const { whole, cores, trims } = keysOf(text, { has }, { withTrims: true });
    const isText = (key: number): boolean => this.batches.some((batch) => batch.texts.has(key));
    const isCore = (key: number): boolean => this.batches.some((batch) => batch.cores.has(key));
    if (isText(whole)) return 'trained';
    if (isCore(whole) || cores.some(isCore) || cores.some(isText) || trims.some(isText)) return 'nearCopies';
    return this.dev?.has(whole) ? 'dev' : undefined;
  }

  /** For each row, whether a score may count it. */
  sift(rows: Row[]): { isNew: boolean[]; leftOut: LeftOut } {
    const leftOut = { trained: 0, nearCopies: 0, dev: 0 };
    const around = learnBoilerplate(rows.map(({ text }) => text));
    const isNew = rows.map(({ text }) => {
      const reason = this.match(text, around);
      if (reason) leftOut[reason]++;
      return !reason;
    });
    return { isNew, leftOut };
  }
}
