// Embeds the protos in a module, so that the package reads no file and survives bundling.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import protobuf from "protobufjs";

const root = new protobuf.Root();
root.resolvePath = (_, name) => (name.startsWith("tensorwire/") ? `../../proto/${name}` : name);
const schema = root.loadSync(["tensorwire/v1/documents.proto", "rpc-status.proto"]);
rmSync("src/generated", { recursive: true, force: true });
mkdirSync("src/generated");
writeFileSync(
  "src/generated/schema.ts",
  `export const schema: object = ${JSON.stringify(schema)};\n`,
);
