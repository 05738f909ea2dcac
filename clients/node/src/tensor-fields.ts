// The tensor fields and features of decoded documents, from the replies for the parts of a body.
import { status } from "@grpc/grpc-js";
import { ARRAYS, allocate } from "./arrays.js";
import { byteCount, mappedRows, tensorOf } from "./decoding.js";
import { badReply, TensorwireError } from "./errors.js";
import { tensorHeader } from "./messages.js";
import type * as api from "./types.js";
import type * as wire from "./wire.js";

/** A field in one reply. A feature is only in those that have a hit with it. */
interface Share {
  count: number;
  rows?: wire.DecodeRowsResponse | null;
  missing?: number[];
}

export function tensorFields(
  replies: wire.DecodeDocumentsResponse[],
): Record<string, api.TensorField> {
  const names = new Set(replies.flatMap((reply) => reply.tensors.map((field) => field.name)));
  const sharesOf = (name: string) =>
    replies.map(({ ids, tensors }) => ({
      count: ids.length,
      ...tensors.find((field) => field.name === name),
    }));
  return Object.fromEntries(Array.from(names, (name) => [name, fieldOf(name, sharesOf(name))]));
}

function fieldOf(name: string, shares: Share[]): api.TensorField {
  const [first, ...others] = shares.flatMap(({ rows }) => rows?.header ?? []);
  if (!first) throw badReply(`the field "${name}" has no type`);
  const other = others.find(({ type }) => type !== first.type);
  if (other) {
    const message = `"${name}" is ${first.type} in some documents, and ${other.type} in others`;
    throw new TensorwireError(status.INVALID_ARGUMENT, "TYPE_MISMATCH", message);
  }
  const header = tensorHeader(first, []);
  const missing = shares.flatMap(({ count, rows, missing = [] }) => {
    const flags = Array<boolean>(count).fill(!rows);
    for (const row of missing) flags[row] = true;
    return flags;
  });
  let rows: api.TensorField["rows"] | undefined;
  return {
    type: header.type,
    missing,
    // Most fields of a schema are not in a given summary, or not wanted.
    get rows() {
      rows ??= (header.mappedDimensions.length > 0 ? listed : stacked)(
        header,
        shares,
        missing.length,
      ) as api.TensorField["rows"];
      return rows;
    },
  };
}

function listed(header: api.TensorHeader, shares: Share[]) {
  const none = { header: { ...header, shape: [0, ...header.shape] }, bytes: new Uint8Array() };
  return shares.flatMap(({ count, rows }) => {
    const cellsOf = rows ? mappedRows(rows, header, count) : () => none;
    return Array.from({ length: count }, (_, row) => tensorOf(cellsOf(row), false));
  });
}

function stacked(header: api.TensorHeader, shares: Share[], total: number) {
  const rowBytes = byteCount(header);
  const bytes = allocate(total * rowBytes);
  const Elements = ARRAYS[header.elementType] as Float64ArrayConstructor;
  let start = 0;
  for (const { count, rows } of shares) {
    const size = count * rowBytes;
    if (!rows)
      new Elements(bytes.buffer, start, size / Elements.BYTES_PER_ELEMENT).fill(Number.NaN);
    else if (rows.data.length === size) bytes.set(rows.data, start);
    else throw badReply(`${rows.data.length} bytes came for ${count} rows of ${header.type}`);
    start += size;
  }
  return tensorOf({ header: { ...header, shape: [total, ...header.shape] }, bytes }, false);
}
