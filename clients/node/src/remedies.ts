// The server's remedies, in this client's option names.

/** What a call does, which decides the options that its advice names. */
export type Purpose = "encode" | "decode" | "convert" | "mapping";

const TARGET_OPTIONS = {
  encode: { type: "type", format: "format" },
  decode: { type: "elementType", format: "format" },
  convert: { type: "toCellType", format: "toFormat" },
};

/** The advice for these remedies, unless there are none or one is unknown. */
export function advice(remedies: readonly string[], purpose: Purpose): string | undefined {
  // The ways out are then keys of the mapping, which the server has named.
  if (purpose === "mapping") return undefined;
  const { type, format } = TARGET_OPTIONS[purpose];
  const known = new Map([
    ["REINTERPRET", "if the numbers already are the cells' bits, set reinterpret: true"],
    ["SATURATE", "to clamp, set saturate: true"],
    ["ROUND", 'to round, set rounding: "nearest_even" or "toward_zero"'],
    ["QUANTIZE", 'to quantize, set scale (127 for unit vectors) and rounding: "nearest_even"'],
    ["WIDEN", `choose a wider type, with the option ${type}`],
    ["USE_JSON_HEX", `set ${format}: "json_hex"`],
    ["USE_JSON", `set ${format}: "json"`],
    ["GIVE_TYPE", "set type to the tensor's type, with all its sizes"],
  ]);
  const words = remedies.map((remedy) => known.get(remedy));
  return words.length > 0 && !words.includes(undefined) ? words.join("; or ") : undefined;
}
