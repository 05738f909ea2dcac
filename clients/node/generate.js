// Embeds the protos in a module, so that the package reads no file and survives bundling.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import protobuf from "protobufjs";

const schema = protobuf.loadSync(["../../proto/tensorwire/v1/codec.proto", "rpc-status.proto"]);
rmSync("src/generated", { recursive: true, force: true });
mkdirSync("src/generated");
writeFileSync(
  "src/generated/schema.ts",
  `export const schema: object = ${JSON.stringify(schema)};\n`,
);
