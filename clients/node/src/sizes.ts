// The sizes that all clients share.

/** Above this much input a stream holds less of the server's memory than a unary call. */
export const UNARY_BYTES = 1024 * 1024;
export const CHUNK_BYTES = 256 * 1024;

/** A message of rows, or of a batch. It fits the server's window with its header. */
export const MESSAGE_BYTES = 960 * 1024;
export const MESSAGE_ROWS = 8192;
export const MESSAGES_IN_FLIGHT = 3;
/** A body to decode that is longer goes in parts. */
export const WHOLE_BODY_BYTES = 3 * 1024 * 1024;

/**
 * A busy server may refuse a stream after its first replies, and once a destination has those there
 * can be no retry. So this much output is held back.
 */
export const HELD_BYTES = 1024 * 1024;
/** Input that is kept for a retry, if its source cannot be opened again. */
export const KEPT_BYTES = 4 * 1024 * 1024;
