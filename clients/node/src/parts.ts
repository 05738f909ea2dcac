// Cuts a list into messages: rows for each run of like items, and batches for the others.
import type { ListJob, Sized } from "./jobs.js";
import { MESSAGE_BYTES, MESSAGE_ROWS } from "./sizes.js";

/** Items that travel together. */
export interface Part<Item> {
  way: "rows" | "batch" | "alone";
  items: Item[];
}

export class Cutter<Item extends Sized> {
  readonly #job: ListJob<Item, unknown>;
  /** The parts that no further item can join, for the caller to take. */
  readonly ready: Part<Item>[] = [];
  #open: Part<Item> = { way: "batch", items: [] };
  #size = 0;
  /** Stands for the last item's run. In an open batch it is that item, which may yet begin one. */
  #model: Item | undefined;

  constructor(job: ListJob<Item, unknown>) {
    this.#job = job;
  }

  add(item: Item): void {
    const isLarge = item.size > MESSAGE_BYTES;
    const fits = !isLarge && this.#job.fitsRow(item);
    const joins = fits && this.#model !== undefined && this.#job.alike(this.#model, item);
    const way = isLarge ? "alone" : joins ? "rows" : "batch";
    if (joins && this.#open.way === "batch") this.#begin("rows", this.#open.items.splice(-1));
    const isFull =
      this.#size + item.size > MESSAGE_BYTES || this.#open.items.length >= MESSAGE_ROWS;
    if (isFull || way !== this.#open.way) this.#begin(way, []);
    this.#open.items.push(item);
    this.#size += item.size;
    // An empty row is like both labelled and numbered ones, so it does not replace a model.
    if (!joins || item.size > 0) this.#model = fits ? item : undefined;
  }

  end(): void {
    this.#begin("batch", []);
  }

  #begin(way: Part<Item>["way"], items: Item[]): void {
    if (this.#open.items.length > 0) this.ready.push(this.#open);
    this.#open = { way, items };
    this.#size = items[0]?.size ?? 0;
  }
}
