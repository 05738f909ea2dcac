// The generated API, under short names.
import { fromJSON, type MessageTypeDefinition } from "@grpc/proto-loader";
import { schema } from "./generated/schema.js";
import type { CodecServiceDefinition } from "./generated/tensorwire/v1/CodecService.js";
import type { Column } from "./generated/tensorwire/v1/Column.js";
import type { DocumentServiceDefinition } from "./generated/tensorwire/v1/DocumentService.js";

export type { BadRow__Output as BadRow } from "./generated/tensorwire/v1/BadRow.js";
export type { Conversion } from "./generated/tensorwire/v1/Conversion.js";
export type { ConvertRequest } from "./generated/tensorwire/v1/ConvertRequest.js";
export type { DecodeDocumentsResponse__Output as DecodeDocumentsResponse } from "./generated/tensorwire/v1/DecodeDocumentsResponse.js";
export type { DecodeRequest } from "./generated/tensorwire/v1/DecodeRequest.js";
export type { DecodeResponse__Output as DecodeResponse } from "./generated/tensorwire/v1/DecodeResponse.js";
export type { DecodeRowsResponse__Output as DecodeRowsResponse } from "./generated/tensorwire/v1/DecodeRowsResponse.js";
export type { EncodeDocumentsResponse__Output as EncodeDocumentsResponse } from "./generated/tensorwire/v1/EncodeDocumentsResponse.js";
export type { EncodeRequest } from "./generated/tensorwire/v1/EncodeRequest.js";
export type { EncodeResponse__Output as EncodeResponse } from "./generated/tensorwire/v1/EncodeResponse.js";
export type { EncodeRowsRequest } from "./generated/tensorwire/v1/EncodeRowsRequest.js";
export type { EncodeStreamRequest } from "./generated/tensorwire/v1/EncodeStreamRequest.js";
export type { ItemError__Output as ItemError } from "./generated/tensorwire/v1/ItemError.js";
export type { RowError__Output as RowError } from "./generated/tensorwire/v1/RowError.js";

// The same settings as the types are generated with, in package.json.
const definitions = fromJSON(schema, { longs: Number, enums: String, defaults: true });

export const service = definitions[
  "tensorwire.v1.CodecService"
] as unknown as CodecServiceDefinition;

export const documents = definitions[
  "tensorwire.v1.DocumentService"
] as unknown as DocumentServiceDefinition;

export const column = definitions["tensorwire.v1.Column"] as MessageTypeDefinition<Column, object>;

/** What a field of bytes, a packed list or a message starts with on the wire. */
export function bytesTag(message: { type: object }, name: string): number {
  const { field } = message.type as { field: { name: string; number: number }[] };
  const { number } = field.find((each) => each.name === name) as { number: number };
  return (number << 3) | 2;
}

interface RpcMessages {
  Status: { details: { type_url: string; value: Buffer }[] };
  ErrorInfo: { reason: string; metadata: Record<string, string | undefined> };
  RetryInfo: { retryDelay: { seconds: number; nanos: number } | null };
}

/** Reads one of the messages in rpc-status.proto. */
export function readRpc<N extends keyof RpcMessages>(name: N, bytes: Buffer): RpcMessages[N] {
  const message = definitions[`google.rpc.${name}`];
  return (message as MessageTypeDefinition<object, RpcMessages[N]>).deserialize(bytes);
}
