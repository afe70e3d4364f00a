/** Counts work that is under way, and tells when none is left. */
export class Tally {
  private underWay = 0;
  private readonly waiters: (() => void)[] = [];

  get count(): number {
    return this.underWay;
  }

  add(): void {
    this.underWay++;
  }

  remove(): void {
    if (--this.underWay === 0) for (const resolve of this.waiters.splice(0)) resolve();
  }

  async during<Result>(work: () => Promise<Result>): Promise<Result> {
    this.add();
    try {
      return await work();
    } finally {
      this.remove();
    }
  }

  async none(): Promise<void> {
    if (this.underWay > 0) await new Promise<void>((resolve) => this.waiters.push(resolve));
  }
}
