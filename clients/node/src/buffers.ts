// Memory that is used again, since each large buffer brings the garbage collector's next full run nearer.
import { MESSAGES_IN_FLIGHT, UNARY_BYTES } from "./sizes.js";

const LARGE_BYTES = 64 * 1024;
// Each message in flight has itself, its lines, and about two large columns.
const MOST_SPARES = 4 * MESSAGES_IN_FLIGHT;
const spares: Buffer[] = [];

/** A buffer of at least this size, with any content. */
export function borrow(size: number): Buffer {
  if (size < LARGE_BYTES || size > UNARY_BYTES) return Buffer.allocUnsafe(size);
  return spares.pop() ?? Buffer.allocUnsafe(UNARY_BYTES);
}

/** Nothing may read or write the buffer after this. */
export function giveBack(buffer: Buffer): void {
  if (buffer.length === UNARY_BYTES && spares.length < MOST_SPARES) spares.push(buffer);
}

export function writeText(target: Buffer, start: number, text: string, size: number): void {
  // ASCII is the same in latin1, which is only copied.
  target.write(text, start, size, text.length === size ? "latin1" : "utf8");
}

const EMPTY = Buffer.alloc(0);

/** Bytes that grow at their end. They start at an address that suits any element. */
export class Bytes {
  buffer: Buffer = EMPTY;
  length = 0;

  /** Adds bytes for the caller to fill, and returns where they start in `buffer`. */
  extend(size: number): number {
    const start = this.length;
    this.length += size;
    if (this.length > this.buffer.length) {
      const larger = borrow(Math.max(this.length, 2 * start));
      this.buffer.copy(larger, 0, 0, start);
      giveBack(this.buffer);
      this.buffer = larger;
    }
    return start;
  }

  /** `size` is that of its UTF-8. */
  addText(text: string, size: number): void {
    const start = this.extend(size);
    writeText(this.buffer, start, text, size);
  }

  /** As protobuf packs a list of them. */
  addVarints(numbers: ArrayLike<number>): void {
    let end = this.extend(5 * numbers.length);
    const { buffer } = this;
    for (let n = 0; n < numbers.length; n++) {
      let rest = numbers[n] as number;
      for (; rest >= 128; rest >>>= 7) buffer[end++] = rest | 128;
      buffer[end++] = rest;
    }
    this.length = end;
  }

  cut(start = 0, end = this.length): Buffer {
    return this.buffer.subarray(start, end);
  }
}
