// A result, pages or the lines of a visit to columns.
import { isAnyArrayBuffer, isUint8Array } from "node:util/types";
import type { Call } from "./call.js";
import { badReply, kindOf, unsupported } from "./errors.js";
import { inOrder } from "./flights.js";
import { ofAnySize, restarting } from "./mappings.js";
import { delimited } from "./packing.js";
import { MESSAGE_BYTES, WHOLE_BODY_BYTES } from "./sizes.js";
import { tensorFields } from "./tensor-fields.js";
import type { DecodedDocuments, MappingOptions } from "./types.js";
import type * as wire from "./wire.js";
import { bytesTag, documents } from "./wire.js";

export function decodeDocuments(
  call: Call,
  given: unknown,
  mapping: string,
  { digest }: MappingOptions,
) {
  const body = copyOf(given);
  const { requestSerialize, requestType } = documents.DecodeDocuments;
  return restarting(mapping, digest, async (pin) => {
    const send = async ([part, firstRow]: [Buffer, number]) => {
      const pieces = [
        requestSerialize({ ...pin, firstRow }),
        ...delimited(bytesTag(requestType, "body"), [part]),
      ];
      return pin.checked(await ofAnySize(call, "DecodeDocuments", pieces, part.length));
    };
    const replies: wire.DecodeDocumentsResponse[] = [];
    for await (const reply of inOrder(partsOf(body), send)) replies.push(reply);
    return joined(replies, pin.digest);
  });
}

function copyOf(body: unknown): Buffer {
  if (typeof body === "string") {
    if (!body.isWellFormed()) throw unsupported("the body is not valid Unicode");
    return Buffer.from(body);
  }
  if (isUint8Array(body)) return Buffer.from(body);
  if (isAnyArrayBuffer(body)) return Buffer.from(new Uint8Array(body));
  throw unsupported(`give the body as Vespa sent it, as bytes or text, not ${kindOf(body)}`);
}

/** Cuts a long body between its objects. Each part comes with the number of lines before it. */
function* partsOf(body: Buffer): Generator<[Buffer, number]> {
  const joint = "}\n{";
  let [rest, lines] = [body, 0];
  while (body.length > WHOLE_BODY_BYTES && rest.length > MESSAGE_BYTES) {
    let end = rest.lastIndexOf(joint, MESSAGE_BYTES - joint.length);
    if (end < 0) end = rest.indexOf(joint);
    if (end < 0) break;
    const part = rest.subarray(0, end + 2);
    yield [part, lines];
    rest = rest.subarray(part.length);
    for (let at = part.indexOf(10); at >= 0; at = part.indexOf(10, at + 1)) lines++;
  }
  yield [rest, lines];
}

function joined(replies: wire.DecodeDocumentsResponse[], digest: string): DecodedDocuments {
  const ids = replies.flatMap((reply) => reply.ids);
  const lines = Buffer.concat(replies.map((reply) => reply.fields));
  let fields: DecodedDocuments["fields"] | undefined;
  return {
    ids,
    relevance: replies.flatMap((reply) => reply.relevance),
    get fields() {
      fields ??= lines.toString().split("\n").slice(0, -1).map(parseExactly);
      if (fields.length !== ids.length)
        throw badReply(`${fields.length} objects came for ${ids.length} documents`);
      return fields;
    },
    tensors: tensorFields(replies),
    incomplete:
      replies.some((reply) => reply.degraded) ||
      replies.findLast((reply) => reply.continues !== undefined)?.continues === true,
    warnings: [...new Set(replies.flatMap((reply) => reply.warnings))],
    digest,
  };
}

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
/** Half of a surrogate pair, which no text from the server has. */
const MARK = "\ud800";

/** A long that a number cannot hold becomes a BigInt. */
function parseExactly(json: string): Record<string, unknown> {
  if (!/[:,[]\s*-?\d{16}/.test(json)) return JSON.parse(json);
  const marked = json.replace(STRING_OR_NUMBER, (token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${MARK}${token}"` : token,
  );
  return JSON.parse(marked, (_, value) =>
    typeof value === "string" && value[0] === MARK && !value.isWellFormed()
      ? BigInt(value.slice(1))
      : value,
  );
}
