import { ModelEndedError, Refusal } from './refusals.js';

/** Something that a model does to texts. Texts of one `Work` may share a batch. */
export interface Work<Result> {
  /** How many places of a batch, and of the queue, one text takes. */
  cost: number;
  /** About how many tokens the model reads for this text. */
  tokensOf(text: string): number;
  /** Where each text is a batch by itself, it may give no result yet. It is then called again at the text's next turn. */
  run(texts: string[]): Promise<Result[]>;
}

export interface QueueObserver {
  ran(tokens: number, milliseconds: number): void;
  /** Texts that were not run, since their client had gone. */
  dropped(texts: number): void;
}

interface Job {
  work: Work<unknown>;
  texts: string[];
  tokens: number[];
  /** How many of its texts have gone into batches, and the tokens of the rest. */
  taken: number;
  tokensLeft: number;
  isShort: boolean;
  results: unknown[];
  isSettled: boolean;
  settle(error?: unknown): void;
}

interface Part {
  job: Job;
  texts: string[];
}

/** Enough titles to run BERT near its full speed. More would only keep a newcomer waiting longer. */
export const BATCH_TEXTS = 128;
/** A text, or a whole request, of at most this many tokens is short. */
export const SHORT_TOKENS = 64;
/** A batch's budget is what the model does in `BATCH_MS`, and at least `BATCH_TOKENS`, under which BERT slows down. */
export const BATCH_TOKENS = 512;
export const BATCH_MS = 200;
/** Short texts run faster in larger batches, so where no shorter request can be held up, this many budgets of them may. */
export const SHORT_BUDGETS = 8;
/** After a short request, more are expected for this long. */
const EXPECT_SHORT_MS = 60_000;
/** The model idles for at most this share of its last batch's time, to let the next batch fill. */
const LINGER_SHARE = 0.05;
const MAX_LINGER_MS = 100;

/** A Chinese character is three bytes and one token, and three Latin letters are about one. A BERT adds two. */
export function estimateTokens(text: string, maxTokens: number): number {
  return Math.min(Math.ceil(Buffer.byteLength(text) / 3) + 2, maxTokens);
}

/**
 * Gathers the texts of many requests into batches, and runs one batch at a time. Batches of short requests alternate with
 * those of the others, so neither kind waits for more than one batch of the other.
 */
export class BatchQueue {
  /** Jobs with texts left to run, but for those in the running batch. The one that has waited longest is first. */
  private readonly jobs = new Set<Job>();
  private readonly budgets = new WeakMap<Work<unknown>, number>();
  private isRunning = false;
  private onArrival: (() => void) | undefined;
  private places = 0;
  private lastShortAt = Number.NEGATIVE_INFINITY;
  private wasShortTurn = false;
  private longTurns = 0;

  constructor(
    private readonly capacity: number,
    private readonly observer?: QueueObserver,
  ) {}

  /** Places taken by the texts of unanswered requests. */
  get waiting(): number {
    return this.places;
  }

  /** Refuses a request that would overfill the queue. An empty queue takes one of any size. */
  checkRoom({ cost }: Work<unknown>, texts: number): void {
    if (this.places > 0 && texts > 0 && this.places + texts * cost > this.capacity) {
      throw new Refusal(429, 'Too many texts are waiting; try again shortly.');
    }
  }

  /** When `signal` aborts, texts that have not begun are dropped. */
  async submit<Result>(work: Work<Result>, texts: string[], signal: AbortSignal): Promise<Result[]> {
    signal.throwIfAborted();
    if (texts.length === 0) return [];
    const places = texts.length * work.cost;
    const tokens = texts.map(work.tokensOf);
    const tokensLeft = tokens.reduce((sum, own) => sum + own);
    return new Promise((resolve, reject) => {
      const job: Job = {
        work,
        texts,
        tokens,
        taken: 0,
        tokensLeft,
        isShort: tokensLeft <= SHORT_TOKENS,
        results: [],
        isSettled: false,
        settle: (error): void => {
          if (job.isSettled) return;
          job.isSettled = true;
          signal.removeEventListener('abort', leave);
          this.jobs.delete(job);
          this.places -= places;
          if (error) reject(error);
          else resolve(job.results as Result[]);
        },
      };
      const leave = (): void => {
        this.observer?.dropped(texts.length - job.taken);
        job.settle(signal.reason);
      };
      signal.addEventListener('abort', leave);
      if (job.isShort) this.lastShortAt = performance.now();
      this.places += places;
      this.jobs.add(job);
      this.onArrival?.();
      if (!this.isRunning) this.runAll();
    });
  }

  private async runAll(): Promise<void> {
    this.isRunning = true;
    do {
      const { work, parts, tokens } = this.takeBatch(this.nextTurn());
      const started = performance.now();
      const isWhole = await this.run(parts);
      const milliseconds = performance.now() - started;
      if (isWhole) this.learnSpeed(work, tokens, milliseconds);
      const callers = this.jobs.size + parts.length;
      for (const { job } of parts) if (!job.isSettled) this.jobs.add(job);
      await this.linger(callers, Math.min(LINGER_SHARE * milliseconds, MAX_LINGER_MS));
    } while (this.jobs.size > 0);
    this.isRunning = false;
  }

  /** A budget is a power of two, since each new shape of batch is a graph to compile. */
  private learnSpeed(work: Work<unknown>, tokens: number, milliseconds: number): void {
    this.observer?.ran(tokens, milliseconds);
    if (tokens < BATCH_TOKENS / 2) return; // So few say more of a call's overhead than of the model's speed.
    this.budgets.set(work, Math.max(2 ** Math.floor(Math.log2((tokens * BATCH_MS) / milliseconds)), BATCH_TOKENS));
  }

  /** Callers that were just answered are often back at once. Without them, each batch would hold half of the callers. */
  private async linger(callers: number, milliseconds: number): Promise<void> {
    const isEnough = (): boolean => this.jobs.size >= callers || (this.jobs.size > 0 && this.places >= BATCH_TEXTS);
    if (milliseconds < 1 || isEnough()) return;
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, milliseconds);
      this.onArrival = (): void => {
        if (!isEnough()) return;
        clearTimeout(timer);
        resolve();
      };
    });
    this.onArrival = undefined;
  }

  /** The jobs that may join the next batch, in order. */
  private nextTurn(): Job[] {
    const jobs = [...this.jobs];
    const [short, long] = [jobs.filter(({ isShort }) => isShort), jobs.filter(({ isShort }) => !isShort)];
    this.wasShortTurn = long.length === 0 || (short.length > 0 && !this.wasShortTurn);
    if (this.wasShortTurn) return short;
    // By turns the nearest to its end goes first, so that ten lines pass a thousand, and the one that has waited longest.
    return this.longTurns++ % 2 === 0 ? long.sort((a, b) => a.tokensLeft - b.tokensLeft) : long;
  }

  private takeBatch(jobs: Job[]): { work: Work<unknown>; parts: Part[]; tokens: number } {
    const [{ work, isShort }] = jobs;
    const mayGrow = isShort || performance.now() - this.lastShortAt > EXPECT_SHORT_MS;
    const parts: Part[] = [];
    let [budget, places, tokens] = [this.budgets.get(work) ?? BATCH_TOKENS, 0, 0];
    for (const job of jobs) {
      if (job.work !== work) continue;
      const first = job.taken;
      for (; job.taken < job.texts.length; job.taken++) {
        const own = job.tokens[job.taken];
        const charge = mayGrow && own <= SHORT_TOKENS ? own / SHORT_BUDGETS : own;
        if (places > 0 && (charge > budget || places + work.cost > BATCH_TEXTS)) break;
        budget -= charge;
        places += work.cost;
        tokens += own;
        job.tokensLeft -= own;
      }
      if (job.taken === first) break;
      parts.push({ job, texts: job.texts.slice(first, job.taken) });
      this.jobs.delete(job);
    }
    return { work, parts, tokens };
  }

  /** A batch that fails is run again in halves, until the request at fault fails alone. Gives whether it ran whole. */
  private async run(batch: Part[]): Promise<boolean> {
    const parts = batch.filter(({ job }) => !job.isSettled);
    if (parts.length === 0) return false;
    try {
      const results = await parts[0].job.work.run(parts.flatMap(({ texts }) => texts));
      let taken = 0;
      for (const { job, texts } of parts) {
        job.results.push(...results.slice(taken, taken + texts.length));
        taken += texts.length;
        while (job.taken > job.results.length) job.tokensLeft += job.tokens[--job.taken];
        if (job.results.length === job.texts.length) job.settle();
      }
      return true;
    } catch (error) {
      // Looking for a text that ends the model's process would use up its restarts.
      if (parts.length === 1 || error instanceof ModelEndedError) for (const { job } of parts) job.settle(error);
      else for (const half of [parts.slice(0, parts.length >> 1), parts.slice(parts.length >> 1)]) await this.run(half);
      return false;
    }
  }
}
