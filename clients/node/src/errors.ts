import { type StatusObject, status } from "@grpc/grpc-js";
import { advice, type Purpose } from "./remedies.js";
import { type ItemError, readRpc } from "./wire.js";

export interface Place {
  row?: number;
  id?: string;
  field?: string;
}

interface Details extends Place {
  remedies?: readonly string[];
  problem?: string;
  cause?: unknown;
}

/** A call, or one item of a batch, failed. */
export class TensorwireError extends Error {
  override readonly name = "TensorwireError";
  /** The ways out, best first, such as "REINTERPRET" or "SATURATE". */
  readonly remedies: readonly string[];
  /** With `remedies`: the message without its advice. */
  readonly problem?: string;
  /** Of a bad row or record, counted from 0 in the whole input. */
  readonly row?: number;
  /** A bad record's key, and the field at fault, where they are known. */
  readonly id?: string;
  readonly field?: string;

  constructor(
    /** The gRPC status code. */
    readonly code: status,
    /**
     * The stable cause, such as "VALUE_OUT_OF_RANGE". It is "UNSUPPORTED_INPUT" for what the
     * client cannot send, and empty for a failure of the connection.
     */
    readonly reason: string,
    message: string,
    /** How long the server asked its caller to wait, if it did. */
    readonly retryAfterMs?: number,
    { remedies = [], problem, row, id, field, cause }: Details = {},
  ) {
    super(message, cause === undefined ? {} : { cause });
    this.remedies = remedies;
    this.problem = problem;
    this.row = row;
    this.id = id;
    this.field = field;
  }

  /** Whether the same call may succeed later. */
  get retryable(): boolean {
    return this.code === status.UNAVAILABLE || this.reason === "OVERLOADED";
  }
}

/** Whether smaller messages might do. The channel's own limit gives no reason. */
export function isTooLarge(error: unknown): boolean {
  return (
    error instanceof TensorwireError &&
    error.code === status.RESOURCE_EXHAUSTED &&
    ["REQUEST_TOO_LARGE", "REPLY_TOO_LARGE", "MEMORY_LIMIT", ""].includes(error.reason)
  );
}

/** Whether the tensor is at fault, and not the server or the connection. */
export function isAboutInput(error: unknown): error is TensorwireError {
  return (
    error instanceof TensorwireError &&
    [status.INVALID_ARGUMENT, status.RESOURCE_EXHAUSTED].includes(error.code) &&
    !error.retryable
  );
}

export function unsupported(message: string, cause?: unknown, place?: Place): TensorwireError {
  const code = status.INVALID_ARGUMENT;
  return new TensorwireError(code, "UNSUPPORTED_INPUT", message, undefined, { cause, ...place });
}

/** What was thrown while an input was read, by a getter for example, as that input's refusal. */
export function unreadable(thrown: unknown): TensorwireError {
  if (isAboutInput(thrown)) return thrown;
  const said = thrown instanceof Error ? `: ${thrown.message}` : "";
  return unsupported(`the input could not be read${said}`, thrown);
}

/** Names a value in a message, without running any of its code. */
export function kindOf(value: unknown): string {
  if (value === null || value === undefined) return `${value}`;
  const name = Object.prototype.toString.call(value).slice("[object ".length, -1);
  return `${/^[AEIO]/.test(name) ? "an" : "a"} ${name}`;
}

/** For a reply that contradicts its request or itself. */
export function badReply(message: string): TensorwireError {
  return new TensorwireError(status.INTERNAL, "", message);
}

export function inRow(error: TensorwireError, row: number): TensorwireError {
  const { code, reason, message, retryAfterMs, remedies, problem, cause } = error;
  const details = { remedies, problem, cause, row };
  return new TensorwireError(code, reason, `row ${row}: ${message}`, retryAfterMs, details);
}

export function fromItem(item: ItemError, purpose: Purpose, place?: Place, retryAfterMs?: number) {
  const { code, reason, remedies } = item;
  const words = advice(remedies, purpose);
  const message = words ? `${item.problem}; ${words}` : item.message;
  const problem = remedies.length > 0 ? item.problem : undefined;
  return new TensorwireError(code, reason, message, retryAfterMs, { remedies, problem, ...place });
}

export function fromStatus(
  { code, details, metadata }: StatusObject,
  purpose: Purpose,
  address: string,
) {
  const [packed] = metadata.get("grpc-status-details-bin");
  const item: ItemError = { code, reason: "", message: details, remedies: [], problem: "" };
  let retryAfterMs: number | undefined;
  let place: Place | undefined;
  for (const detail of packed ? readRpc("Status", packed as Buffer).details : []) {
    if (detail.type_url.endsWith("/google.rpc.ErrorInfo")) {
      const info = readRpc("ErrorInfo", detail.value);
      item.reason = info.reason;
      item.remedies = info.metadata.remedies ? info.metadata.remedies.split(",") : [];
      item.problem = info.metadata.problem ?? "";
      const { row, id, field } = info.metadata;
      place = { row: row === undefined ? row : Number(row), id, field };
    } else if (detail.type_url.endsWith("/google.rpc.RetryInfo")) {
      const delay = readRpc("RetryInfo", detail.value).retryDelay;
      retryAfterMs = delay ? delay.seconds * 1e3 + delay.nanos / 1e6 : undefined;
    }
  }
  if (!item.reason && (code === status.UNAVAILABLE || code === status.DEADLINE_EXCEEDED)) {
    item.message = `no answer from ${address}: ${details}`;
  }
  return fromItem(item, purpose, place, retryAfterMs);
}
