// Records to documents, a message at a time.
import type { Call } from "./call.js";
import { Documents, type Lines } from "./documents.js";
import {
  badReply,
  fromItem,
  inRow,
  isTooLarge,
  kindOf,
  type TensorwireError,
  unsupported,
} from "./errors.js";
import { halving, inOrder } from "./flights.js";
import { isList } from "./lists.js";
import { inPieces, Pin, restarting } from "./mappings.js";
import { sendPieces, sum } from "./packing.js";
import { type Sheet, sheetsOf, sheetsOfAsync, standIn } from "./sheets.js";
import { MESSAGE_BYTES } from "./sizes.js";
import { release } from "./sources.js";
import type { DocumentOptions } from "./types.js";
import type * as wire from "./wire.js";
import { documents } from "./wire.js";

export function encodeDocuments(
  call: Call,
  records: unknown,
  mapping: string,
  { ...options }: DocumentOptions,
) {
  const sheets = [...sheetsOf(listOf(records, "an array or another iterable"))];
  return restarting(mapping, options.digest, async (pin) => {
    const parts: Lines[] = [];
    for await (const part of eachLines(call, pin, sheets, options)) parts.push(part);
    for (const sheet of sheets) sheet.release();
    return new Documents(parts);
  });
}

/** An array is copied at once, since its caller may go on to empty it or fill it again. */
export function documentStream(records: unknown, mapping: string, { ...options }: DocumentOptions) {
  const pin = new Pin(mapping, options.digest ?? "");
  const isAsync =
    typeof records === "object" && records !== null && Symbol.asyncIterator in records;
  const lazy = isAsync ? undefined : sheetsOf(listOf(records, "an iterable or an async iterable"));
  const copied = lazy && Array.isArray(records) ? [...lazy] : lazy;
  return async function* (call: Call): AsyncGenerator<Documents> {
    const sheets = copied ?? cancellable(call, sheetsOfAsync(records as AsyncIterable<unknown>));
    try {
      for await (const part of eachLines(call, pin, sheets, options, (sheet) => sheet.release())) {
        yield new Documents([part]);
      }
    } finally {
      release(records);
    }
  };
}

function listOf(records: unknown, kinds: string): Iterable<unknown> {
  if (isList(records)) return records;
  throw unsupported(`give ${kinds} of records, not ${kindOf(records)}`);
}

async function* cancellable<T>(call: Call, source: AsyncGenerator<T>): AsyncGenerator<T> {
  try {
    for (;;) {
      const { done, value } = await call.waitFor(() => source.next());
      if (done) return;
      yield value;
    }
  } finally {
    // Not awaited, since the source may block for ever. The call has its outcome already.
    source.return(undefined).catch(() => {});
  }
}

/** Gives the lines of each reply. With no rejects, it throws after those before the first bad row. */
async function* eachLines(
  call: Call,
  pin: Pin,
  sheets: Iterable<Sheet> | AsyncIterable<Sheet>,
  { update, rejects }: DocumentOptions,
  onAnswered?: (sheet: Sheet) => void,
): AsyncGenerator<Lines> {
  const warnings = new Set<string>();
  const send = async (sheet: Sheet) => {
    const parts = await sendSheet(call, pin, sheet, update);
    onAnswered?.(sheet);
    return parts;
  };
  for await (const parts of inOrder(sheets, send)) {
    for (const part of parts) {
      part.warnings = part.warnings.filter(
        (warning) => !warnings.has(warning) && warnings.add(warning),
      );
      const bad = rejects ? undefined : part.rejects[0];
      if (!bad) {
        yield part;
        continue;
      }
      const count = (bad.row as number) - part.firstRow;
      const lines = part.lines.subarray(0, sum(part.lineLengths.slice(0, count)));
      if (count > 0) yield { ...part, count, lines, rejects: [] };
      throw bad;
    }
  }
}

/** There are several replies if the sheet has to be halved. */
async function sendSheet(
  call: Call,
  pin: Pin,
  sheet: Sheet,
  update: boolean | undefined,
): Promise<Lines[]> {
  const method = documents.EncodeDocuments;
  const request = (start: number, end: number) => [
    method.requestSerialize({ ...pin, update, firstRow: sheet.firstRow + start }),
    ...sheet.cut(start, end, method.requestType, "records"),
  ];
  async function alone(n: number): Promise<Lines> {
    try {
      return linesOf(
        pin.checked(await inPieces(call, "EncodeDocuments", request(n, n + 1))),
        sheet,
        n,
        n + 1,
      );
    } catch (error) {
      if (!isTooLarge(error)) throw error;
      // No other way is left, and the record is at fault.
      const [firstRow, none] = [sheet.firstRow + n, method.responseDeserialize(Buffer.of())];
      const rejects = [inRow(error as TensorwireError, firstRow)];
      return { ...none, digest: pin.digest, firstRow, count: 0, rejects };
    }
  }
  if (sheet.size > MESSAGE_BYTES) return [await alone(0)];
  return halving(0, sheet.count, alone, async (start, end) => [
    linesOf(pin.checked(await sendPieces(call, method, request(start, end))), sheet, start, end),
  ]);
}

function linesOf(
  reply: wire.EncodeDocumentsResponse,
  sheet: Sheet,
  start: number,
  end: number,
): Lines {
  const { lines, lineLengths, bodyStarts, idText, idLengths, errors, warnings, digest } = reply;
  const [count, firstRow] = [lineLengths.length, sheet.firstRow + start];
  const isInPlace = ({ row, error }: wire.BadRow, n: number) =>
    error && row > (errors[n - 1]?.row ?? firstRow - 1) && row < sheet.firstRow + end;
  const isSound =
    count + errors.length === end - start &&
    bodyStarts.length === count &&
    idLengths.length === count;
  if (!isSound || sum(lineLengths) !== lines.length || !errors.every(isInPlace)) {
    throw badReply(
      `the ${count} lines and ${errors.length} errors that came do not fit ${end - start} records`,
    );
  }
  const rejects = errors.map((bad) => rejectOf(bad, sheet.faults.get(bad.row) ?? []));
  return {
    firstRow,
    count,
    lines,
    lineLengths,
    bodyStarts,
    idText,
    idLengths,
    rejects,
    warnings,
    digest,
  };
}

/** Where the server has refused a `standIn`, the error has that one's cause. */
function rejectOf(
  { row, id, field, error }: wire.BadRow,
  faults: TensorwireError[],
): TensorwireError {
  const item = error as wire.ItemError;
  const fault = faults.find((_, n) => item.message.includes(standIn(n)));
  if (!fault) return fromItem(item, "mapping", { row, id, field });
  const names = Object.entries({ row, id, field }).filter(([, value]) => value !== undefined);
  const place = names.map(([name, value]) => `${name} ${JSON.stringify(value)}`).join(", ");
  return unsupported(`${place}: ${fault.message}`, fault.cause, { row, id, field });
}
