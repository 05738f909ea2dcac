// Lists of vectors as hits have them, parsed. Printing their numbers takes far longer than two calls:
// the numbers become cells, as they do when the server reads them in text, and those are decoded.
import type { Call } from "./call.js";
import { type DecodeJob, decodeJob } from "./decoding.js";
import type { CheckedEncoded } from "./encoded.js";
import { encodeJob, type Written } from "./encoding.js";
import { isAboutInput, isTooLarge, TensorwireError } from "./errors.js";
import { decodeHeader } from "./messages.js";
import { firstNoNumber, isPlainObject } from "./nested.js";
import type { CheckedTensor } from "./tensors.js";
import type { DecodeOptions } from "./types.js";

interface Vector {
  size: number;
  numbers: CheckedTensor;
  ownType: string | undefined;
}
type Item = Vector | CheckedEncoded;

/** With more axes, JSON's order of cells is not always an array's. */
const ONE_AXIS = /^tensor(<\w+>)?\(\w+\[\d+\]\)$/;

/** `decodeJob` for a list. */
export function decodeListJob(options: DecodeOptions): DecodeJob<Item> {
  const [job, toCells] = [decodeJob(options), encodeJob({})];
  const { format = "json", type: callType } = options;
  const converts = Object.values(decodeHeader(options).conversion ?? {}).some(
    (value) => value !== undefined,
  );

  function vectorIn(input: unknown): Vector | undefined {
    const isTyped = isPlainObject(input) && Object.keys(input).length === 2;
    const { type, values } = isTyped ? input : { type: callType, values: input };
    if (typeof type !== "string" || !Array.isArray(values) || !ONE_AXIS.test(type))
      return undefined;
    if (firstNoNumber(values) >= 0) return undefined;
    const numbers = toCells.check({ data: values, type });
    return { size: numbers.size, numbers, ownType: isTyped ? type : undefined };
  }

  function asText(item: Item): CheckedEncoded {
    if (!("numbers" in item)) return item;
    const { buffer, byteOffset, length } = item.numbers.bytes;
    const values = Array.from(new Float64Array(buffer, byteOffset, length / 8));
    return job.check(item.ownType ? { type: item.ownType, values } : values);
  }

  /** Nothing if a row is bad, since only its text gives the error that its own call would. */
  async function byWayOfCells(call: Call, vectors: readonly Vector[]) {
    const isBad = (outcome: unknown) => outcome instanceof TensorwireError;
    try {
      const cells = await toCells.rows(
        call,
        vectors.map((vector) => vector.numbers),
      );
      if (cells.some(isBad)) return undefined;
      const binary = (cells as Written[]).map(({ value }) => value as Buffer);
      const rows = await job.rows(
        call,
        binary.map((data) => ({ data, format: "binary", size: data.length })),
      );
      return rows.some(isBad) ? undefined : rows;
    } catch (error) {
      if (!isAboutInput(error) || isTooLarge(error)) throw error;
      return undefined;
    }
  }

  return {
    tensorOf: job.tensorOf,
    check: (input) =>
      (format.startsWith("json") && !converts && vectorIn(input)) || job.check(input),
    fitsRow: () => true,
    alike: (a, b) =>
      "numbers" in a
        ? "numbers" in b && toCells.alike(a.numbers, b.numbers)
        : !("numbers" in b) && job.alike(a, b),
    unary: (call, item) => job.unary(call, asText(item)),
    streamed: (call, item) => job.streamed(call, asText(item)),
    batch: (call, items) => job.batch(call, items.map(asText)),
    rows: async (call, items) =>
      ("numbers" in (items[0] as Item) && (await byWayOfCells(call, items as Vector[]))) ||
      job.rows(call, items.map(asText)),
  };
}
