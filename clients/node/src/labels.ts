// Labels: which values can be one, and how many travel together.
import { Bytes } from "./buffers.js";
import { kindOf, unsupported } from "./errors.js";

export const LABEL_RULE = "a string of valid Unicode, a safe integer or a BigInt";

export function labelText(label: unknown): string | undefined {
  // UTF-8 has no form for half of a surrogate pair, and Node would send U+FFFD in its place.
  if (typeof label === "string") return label.isWellFormed() ? label : undefined;
  return Number.isSafeInteger(label) || typeof label === "bigint" ? `${label}` : undefined;
}

export function labelOf(key: unknown): string {
  const label = labelText(key);
  if (label === undefined) throw unsupported(`a key is ${kindOf(key)}, which is not ${LABEL_RULE}`);
  return label;
}

/** Labels with their text joined, since each call into Node costs more than a label's bytes do. */
export interface JoinedLabels {
  labels: readonly string[];
  text: string;
  /** Of the text, in bytes. */
  size: number;
}

const NO_LABELS: JoinedLabels = { labels: Object.freeze([]), text: "", size: 0 };

export function joined(labels: readonly string[]): JoinedLabels {
  if (labels.length === 0) return NO_LABELS;
  const text = labels.join("");
  const size = Buffer.byteLength(text);
  // Two halves of a surrogate pair could pass for a whole one in the text.
  if (size > text.length) labels.forEach(labelOf);
  return { labels, text, size };
}

/** The fields `label_text` and `label_lengths` of a message. */
export class PackedLabels {
  readonly text = new Bytes();
  readonly lengths = new Bytes();

  add({ labels, text, size }: JoinedLabels): void {
    this.text.addText(text, size);
    const isAscii = size === text.length;
    this.lengths.addVarints(
      labels.map((label) => (isAscii ? label.length : Buffer.byteLength(label))),
    );
  }
}
