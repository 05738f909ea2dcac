import { type StatusObject, status } from "@grpc/grpc-js";
import { readRpc } from "./wire.js";

/** A call, or one item of a batch, failed. */
export class TensorwireError extends Error {
  override readonly name = "TensorwireError";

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
  ) {
    super(message);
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

export function unsupported(message: string): TensorwireError {
  return new TensorwireError(status.INVALID_ARGUMENT, "UNSUPPORTED_INPUT", message);
}

export function fromStatus({ code, details, metadata }: StatusObject): TensorwireError {
  const [packed] = metadata.get("grpc-status-details-bin");
  let reason = "";
  let retryAfterMs: number | undefined;
  for (const detail of packed ? readRpc("Status", packed as Buffer).details : []) {
    if (detail.type_url.endsWith("/google.rpc.ErrorInfo")) {
      reason = readRpc("ErrorInfo", detail.value).reason;
    } else if (detail.type_url.endsWith("/google.rpc.RetryInfo")) {
      const delay = readRpc("RetryInfo", detail.value).retryDelay;
      retryAfterMs = delay ? delay.seconds * 1e3 + delay.nanos / 1e6 : undefined;
    }
  }
  return new TensorwireError(code, reason, details, retryAfterMs);
}
