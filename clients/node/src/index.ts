export { credentials, status } from "@grpc/grpc-js";
export { fromBase64 } from "./base64.js";
export { Client } from "./client.js";
export type { Documents } from "./documents.js";
export { TensorwireError } from "./errors.js";
export type * from "./types.js";
