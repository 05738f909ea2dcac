// Ends all that one call waits for. An AbortController would take a tenth of a small call's time.

export class Abort {
  #ended: { reason: unknown } | undefined;
  readonly #waiting = new Set<(reason: unknown) => void>();

  get aborted(): boolean {
    return this.#ended !== undefined;
  }

  /** The first reason stands. */
  abort(reason: unknown): void {
    this.#ended ??= { reason };
    for (const reject of this.#waiting) reject(this.#ended.reason);
  }

  throwIfAborted(): void {
    if (this.#ended) throw this.#ended.reason;
  }

  /** As `new Promise(start)`, but it rejects at once if the call is aborted. */
  async unlessAborted<T = void>(
    start: (resolve: (value: T) => void, reject: (error: unknown) => void) => void,
  ): Promise<T> {
    this.throwIfAborted();
    let own = (_: unknown) => {};
    try {
      return await new Promise<T>((resolve, reject) => {
        own = reject;
        this.#waiting.add(reject);
        start(resolve, reject);
      });
    } finally {
      this.#waiting.delete(own);
    }
  }

  async sleep(milliseconds: number): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    try {
      await this.unlessAborted((resolve) => {
        timer = setTimeout(resolve, milliseconds);
      });
    } finally {
      clearTimeout(timer);
    }
  }
}
