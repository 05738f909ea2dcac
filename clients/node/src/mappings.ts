// What the calls that apply a mapping share: one digest, and requests of any size.
import { status } from "@grpc/grpc-js";
import type { Call, Method } from "./call.js";
import { isTooLarge, TensorwireError } from "./errors.js";
import { framed } from "./framing.js";
import { type Piece, pack, sendPieces } from "./packing.js";
import { WHOLE_BODY_BYTES } from "./sizes.js";
import type { Mapping } from "./types.js";
import { documents } from "./wire.js";

/** Servers behind one address get a new mapping at about the same time, so a few are enough. */
const RESTARTS = 3;
const CHANGED = "MAPPING_CHANGED";

/** Holds a call to the digest of its first reply. */
export class Pin {
  constructor(
    readonly mapping: string,
    public digest = "",
  ) {
    if (typeof mapping !== "string")
      throw new TypeError(`a mapping's name is a string, not a ${typeof mapping}`);
  }

  /** For each reply, since the first few messages leave before there is a digest to carry. */
  checked<Reply extends { digest: string }>(reply: Reply): Reply {
    this.digest ||= reply.digest;
    if (reply.digest === this.digest) return reply;
    const message = `the mapping "${this.mapping}" changed during the call`;
    throw new TensorwireError(status.FAILED_PRECONDITION, CHANGED, message);
  }
}

/** For work that can be done again, and that shows its caller nothing before its end. */
export async function restarting<T>(
  mapping: string,
  digest: string | undefined,
  work: (pin: Pin) => Promise<T>,
): Promise<T> {
  for (let restarts = 0; ; restarts++) {
    try {
      return await work(new Pin(mapping, digest ?? ""));
    } catch (error) {
      const hasChanged = error instanceof TensorwireError && error.reason === CHANGED;
      if (!hasChanged || digest || restarts === RESTARTS) throw error;
    }
  }
}

const CALLS = {
  EncodeDocuments: "CALL_ENCODE_DOCUMENTS",
  EncodeQuery: "CALL_ENCODE_QUERY",
  DecodeDocuments: "CALL_DECODE_DOCUMENTS",
} as const;

type Name = keyof typeof CALLS;
type ReplyOf<N extends Name> = ReturnType<(typeof documents)[N]["responseDeserialize"]>;

export async function inPieces<N extends Name>(call: Call, name: N, pieces: readonly Piece[]) {
  const request = pack(pieces);
  const first = { call: CALLS[name], totalBytes: request.length };
  const frame = (chunks: AsyncIterable<Uint8Array>) => framed(first, chunks);
  const reply = await call.stream(documents.CallInPieces, [request], frame, async (replies) => {
    const chunks: Buffer[] = [];
    for await (const { chunk } of replies) chunks.push(chunk);
    return chunks;
  });
  return documents[name].responseDeserialize(Buffer.concat(reply)) as ReplyOf<N>;
}

/** A unary call if the request fits, and else, or if that is refused, one in pieces. */
export async function ofAnySize<N extends Name>(
  call: Call,
  name: N,
  pieces: readonly Piece[],
  size: number,
) {
  if (size <= WHOLE_BODY_BYTES) {
    try {
      return await sendPieces(
        call,
        documents[name] as Method<never, unknown> as Method<never, ReplyOf<N>>,
        pieces,
      );
    } catch (error) {
      if (!isTooLarge(error)) throw error;
    }
  }
  return inPieces(call, name, pieces);
}

export async function listMappings(call: Call): Promise<Mapping[]> {
  return (await call.unary(documents.ListMappings, {})).mappings;
}
