// Labels: which values can be one, and how many travel together.
import { Bytes } from "./buffers.js";

export const LABEL_RULE = "a string of valid Unicode, a safe integer or a BigInt";

export function labelText(label: unknown): string | undefined {
  // UTF-8 has no form for half of a surrogate pair, and Node would send U+FFFD in its place.
  if (typeof label === "string") return label.isWellFormed() ? label : undefined;
  return Number.isSafeInteger(label) || typeof label === "bigint" ? `${label}` : undefined;
}

/** Asks Node once for all, since each question costs more than a label's bytes do. */
export function labelBytes(labels: readonly string[]): number {
  return labels.length === 0 ? 0 : Buffer.byteLength(labels.join(""));
}

/** The fields `label_text` and `label_lengths` of a message. */
export class PackedLabels {
  readonly text = new Bytes();
  readonly lengths = new Bytes();

  add(labels: readonly string[]): void {
    const joined = labels.join("");
    const size = Buffer.byteLength(joined);
    const isAscii = size === joined.length;
    const start = this.text.extend(size);
    this.text.buffer.write(joined, start, size, isAscii ? "latin1" : "utf8");
    this.lengths.addVarints(
      labels.map((label) => (isAscii ? label.length : Buffer.byteLength(label))),
    );
  }
}
