// The operations that some records gave.
import type { TensorwireError } from "./errors.js";
import { splitText } from "./packing.js";
import type { Document, Report } from "./types.js";

/** The lines of one reply, and where each has its id and its body. */
export interface Lines extends Report {
  firstRow: number;
  lines: Buffer;
  lineLengths: number[];
  bodyStarts: number[];
  idText: Buffer;
  idLengths: number[];
}

export function addToReport(report: Report, next: Report): void {
  report.count += next.count;
  report.digest ||= next.digest;
  for (const reject of next.rejects) report.rejects.push(reject);
  report.warnings.push(...next.warnings);
}

/** Iterating gives the documents one by one, for a feed client or plain HTTP. */
export class Documents implements Report, Iterable<Document> {
  /** A feed in JSON Lines, as `tensorwire feed` writes it and `vespa feed` takes it. */
  readonly lines: Buffer;
  count = 0;
  readonly rejects: TensorwireError[] = [];
  readonly warnings: string[] = [];
  digest = "";
  readonly #parts: Lines[] = [];

  constructor(parts: readonly Lines[]) {
    const all = parts.map((part) => part.lines);
    this.lines = all.length === 1 ? (all[0] as Buffer) : Buffer.concat(all);
    for (const part of parts) {
      addToReport(this, part);
      // The ids are copied, so that they do not keep a second copy of the lines alive.
      this.#parts.push({ ...part, lines: this.lines, idText: Buffer.from(part.idText) });
    }
  }

  *[Symbol.iterator](): Generator<Document> {
    let start = 0;
    for (const { firstRow, count, rejects, lineLengths, bodyStarts, idText, idLengths } of this
      .#parts) {
      const ids = splitText(idText, idLengths);
      let [row, skipped] = [firstRow, 0];
      for (let n = 0; n < count; n++, row++) {
        for (; rejects[skipped]?.row === row; skipped++) row++;
        const line = this.lines.subarray(start, start + (lineLengths[n] as number));
        start += line.length;
        const body = `{${line.toString("utf8", bodyStarts[n], line.length - 1)}`;
        const method = METHODS[line.toString("latin1", 2, 8)] ?? "POST";
        // Vespa reads no body of a remove.
        const condition = method === "DELETE" && JSON.parse(body).condition;
        const id = ids[n] as string;
        const path = pathOf(id) + (condition ? `?condition=${encodeURIComponent(condition)}` : "");
        yield { row, id, method, path, body, line };
      }
    }
  }
}

const METHODS: Record<string, Document["method"]> = { update: "PUT", remove: "DELETE" };

function pathOf(id: string): string {
  const [, namespace = "", type = "", group = "", ...key] = id.split(":");
  const place = group ? [group.startsWith("n=") ? "number" : "group", group.slice(2)] : ["docid"];
  return `/document/v1/${[namespace, type, ...place, key.join(":")].map(encodeURIComponent).join("/")}`;
}
