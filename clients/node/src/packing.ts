// Many values in one buffer, as the messages of rows have them.
import { isAscii } from "node:buffer";
import type { Call, Method } from "./call.js";
import { badReply } from "./errors.js";
import { bytesTag } from "./wire.js";

type Piece = Uint8Array | string;

/**
 * Makes the RPCs of rows. It packs their `data` straight into the message, and uses that memory
 * again, since each large buffer brings the garbage collector's next full run nearer.
 */
export class RowSender<Request, Reply> {
  readonly #method: Method<Request, Reply>;
  readonly #tag: number;
  readonly #spare: Buffer[] = [];

  constructor(method: Method<Request, Reply> & { requestType: { type: object } }) {
    this.#method = method;
    this.#tag = bytesTag(method.requestType, "data");
  }

  /** `sizes` are those of the pieces in bytes. */
  async send(call: Call, request: Request, pieces: readonly Piece[], sizes: readonly number[]) {
    const size = sum(sizes);
    // A message is its fields in any order, so `data` can follow the others.
    const start = Buffer.of(...varint(this.#tag), ...varint(size));
    const head = Buffer.concat([this.#method.requestSerialize(request), start]);
    const length = head.length + size;
    let buffer = this.#spare.pop();
    if (!buffer || buffer.length < length) buffer = Buffer.allocUnsafe(length);
    pack(pieces, sizes, buffer.subarray(head.copy(buffer)));
    const asItIs = { ...this.#method, requestSerialize: (message: Buffer) => message };
    const reply = await call.unary(asItIs, buffer.subarray(0, length));
    // Only a reply shows that all of it has been sent.
    this.#spare.push(buffer);
    return reply;
  }
}

function varint(value: number): number[] {
  return value < 128 ? [value] : [(value & 127) | 128, ...varint(value >>> 7)];
}

/** `sizes` are those of the pieces in bytes. */
export function pack(
  pieces: readonly Piece[],
  sizes: readonly number[],
  target: Buffer = Buffer.allocUnsafe(sum(sizes)),
): Buffer {
  let end = 0;
  for (let n = 0; n < pieces.length; n++) {
    const piece = pieces[n] as Piece;
    const size = sizes[n] as number;
    if (typeof piece === "string") {
      // ASCII is the same in latin1, which is only copied.
      target.write(piece, end, size, piece.length === size ? "latin1" : "utf8");
    } else {
      target.set(piece, end);
    }
    end += size;
  }
  return target;
}

export function splitBytes(packed: Buffer, lengths: readonly number[]): Buffer[] {
  return split(packed, lengths, (start, end) => packed.subarray(start, end));
}

export function splitText(packed: Buffer, lengths: readonly number[]): string[] {
  if (!isAscii(packed)) {
    return split(packed, lengths, (start, end) => packed.toString("utf8", start, end));
  }
  // Slices of one string share its memory.
  const text = packed.toString("latin1");
  return split(packed, lengths, (start, end) => text.slice(start, end));
}

function split<T>(
  packed: Buffer,
  lengths: readonly number[],
  cut: (start: number, end: number) => T,
): T[] {
  if (sum(lengths) !== packed.length) {
    throw badReply(`lengths of ${sum(lengths)} bytes came with ${packed.length} bytes`);
  }
  let end = 0;
  return lengths.map((length) => {
    end += length;
    return cut(end - length, end);
  });
}

export function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
