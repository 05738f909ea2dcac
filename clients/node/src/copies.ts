// A call's own copies of its inputs. Its caller runs on, and may fill the same arrays again.

/** Each buffer costs the garbage collector more than its bytes do, so many inputs share one. */
const LARGEST_BLOCK = 4 * 1024 * 1024;

export class Copies {
  #block: Buffer | undefined;
  #used = 0;
  #total = 0;

  of(bytes: Uint8Array): Uint8Array {
    const copy = this.room(bytes.length);
    copy.set(bytes);
    return copy;
  }

  /** Bytes to fill, which are aligned for any element. */
  room(size: number): Uint8Array {
    if (!this.#block || this.#used + size > this.#block.length) {
      this.#block = Buffer.allocUnsafe(Math.max(size, Math.min(this.#total, LARGEST_BLOCK)));
      this.#used = 0;
    }
    const room = new Uint8Array(this.#block.buffer, this.#block.byteOffset + this.#used, size);
    this.#used += Math.ceil(size / 8) * 8;
    this.#total += size;
    return room;
  }
}
