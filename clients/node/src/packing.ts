// Many values in one buffer, as the messages of rows have them.
import { isAscii } from "node:buffer";
import { borrow, giveBack, writeText } from "./buffers.js";
import type { Call, Method } from "./call.js";
import { badReply } from "./errors.js";

/** A part of a serialized message. `length` is in bytes. */
export type Piece = Uint8Array | { text: string; length: number };

/** A field that holds the pieces. A message is its fields in any order, so it can follow any other. */
export function delimited(tag: number, pieces: readonly Piece[]): Piece[] {
  const size = sizeOf(pieces);
  return size === 0 ? [] : [Uint8Array.of(tag, ...varint(size)), ...pieces];
}

function varint(value: number): number[] {
  return value < 128 ? [value] : [(value & 127) | 128, ...varint(value >>> 7)];
}

export function sizeOf(pieces: readonly Piece[]): number {
  return pieces.reduce((total, piece) => total + piece.length, 0);
}

/** A unary call. The pieces go straight into its message, where protobufjs would take new memory. */
export async function sendPieces<Reply>(
  call: Call,
  method: Method<never, Reply>,
  pieces: readonly Piece[],
) {
  const size = sizeOf(pieces);
  const buffer = borrow(size);
  const { path, responseDeserialize } = method;
  const asItIs = { path, responseDeserialize, requestSerialize: (message: Buffer) => message };
  const reply = await call.unary(asItIs, pack(pieces, buffer.subarray(0, size)));
  // Only a reply shows that all of it has been sent.
  giveBack(buffer);
  return reply;
}

export function pack(
  pieces: readonly Piece[],
  target: Buffer = Buffer.allocUnsafe(sizeOf(pieces)),
): Buffer {
  let end = 0;
  for (const piece of pieces) {
    if ("text" in piece) writeText(target, end, piece.text, piece.length);
    else target.set(piece, end);
    end += piece.length;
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
