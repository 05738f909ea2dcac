// Which options each call has. A misspelt `scale` would otherwise give a wrong tensor in silence.

const CALL = ["timeoutMs", "signal", "metadata"];
const INSPECT = [...CALL, "type", "format"];
const SWITCHES = ["saturate", "rejectNonFinite", "reinterpret", "truncate", "dropZeros"];
const CONVERTING = [...INSPECT, "rounding", "scale", "normalize", ...SWITCHES];
const LAYOUT = ["shape", "elementType", "indexedDimensions", "mappedDimensions", "labels"];

const MAPPED = [...CALL, "digest"];
const DOCUMENTS = [...MAPPED, "update", "rejects"];

const ENCODE = [...CONVERTING, "packBits"];
const DECODE = [...CONVERTING, "elementType", "unpackBits"];
const CONVERT = [...CONVERTING, "toFormat", "toCellType", "packBits"];

export const KNOWN_KEYS = {
  client: ["credentials", "timeoutMs", "retry", "metadata", "channelOptions"],
  retry: ["attempts", "backoffMs", "maxBackoffMs"],
  tensor: [...LAYOUT, "data", "dims", "type", "cellType"],
  encode: ENCODE,
  encodeStream: [...ENCODE, ...LAYOUT, "end"],
  decode: DECODE,
  decodeStream: [...DECODE, "end"],
  convert: CONVERT,
  convertStream: [...CONVERT, "end"],
  inspect: INSPECT,
  encodeDocuments: DOCUMENTS,
  streamDocuments: DOCUMENTS,
  writeDocuments: [...DOCUMENTS, "end"],
  encodeQuery: MAPPED,
  decodeDocuments: MAPPED,
  listMappings: CALL,
};

/** protobufjs would take "false" for true, "" for 0, and round a BigInt. */
const VALUE_TYPES = new Map([
  ["type", "string"],
  ["digest", "string"],
  ["scale", "number"],
  ...[...SWITCHES, "packBits", "unpackBits", "update", "rejects"].map(
    (key) => [key, "boolean"] as const,
  ),
]);

export function checkOptions(given: object, kind: keyof typeof KNOWN_KEYS): void {
  const known = KNOWN_KEYS[kind];
  if (typeof given !== "object" || given === null || Symbol.iterator in given) {
    throw new TypeError(`${kind} takes its options as an object, with ${known.join(", ")}`);
  }
  for (const [key, value] of Object.entries(given)) {
    if (!known.includes(key)) {
      throw new TypeError(`${kind} has no "${key}"; it has ${known.join(", ")}`);
    }
    const expected = VALUE_TYPES.get(key);
    if (expected && value != null && typeof value !== expected) {
      throw new TypeError(`${key} must be a ${expected}, not a ${typeof value}`);
    }
  }
}
