// Values to the inputs of a query.
import type { Call } from "./call.js";
import { ofAnySize, Pin } from "./mappings.js";
import { rowOf, Sheet } from "./sheets.js";
import type { MappingOptions, QueryInputs } from "./types.js";
import { documents } from "./wire.js";

export async function encodeQuery(
  call: Call,
  values: unknown,
  mapping: string,
  options: MappingOptions,
) {
  const row = rowOf(values);
  if (row.faults[0]) throw row.faults[0];
  const { requestSerialize, requestType } = documents.EncodeQuery;
  const head = requestSerialize(new Pin(mapping, options.digest ?? ""));
  const pieces = [head, ...new Sheet(0).add(row).cut(0, 1, requestType, "values")];
  const inputs: QueryInputs = {};
  for (const { name, hex, json } of (await ofAnySize(call, "EncodeQuery", pieces, row.size))
    .inputs) {
    inputs[name] = json ? JSON.parse(json) : hex;
  }
  return inputs;
}
