// The documents of the mapping "passages", as a backend would write them with no server.
const cells = Buffer.alloc(2 * 768);
const signs = Buffer.alloc(128 * 16);

function bfloat16Hex(vector) {
  const bits = new Uint32Array(vector.buffer, vector.byteOffset, vector.length);
  for (let i = 0; i < bits.length; i++) {
    cells[2 * i] = bits[i] >>> 24;
    cells[2 * i + 1] = bits[i] >>> 16;
  }
  return cells.toString("hex");
}

/** With no branch, which random signs would mispredict. */
function packed(vector) {
  const size = vector.length / 8;
  for (let i = 0; i < size; i++) {
    let byte = 0;
    for (let bit = 0; bit < 8; bit++) byte = (byte << 1) | (vector[8 * i + bit] > 0);
    signs[i] = byte;
  }
  return signs.subarray(0, size);
}

export const packedHex = (vector) => packed(vector).toString("hex");

const put = (id, fields) => `${JSON.stringify({ put: `id:docs:passage::${id}`, fields })}\n`;

export const inHex = ({ id, title, text, year, vector }) =>
  put(id, { title, text, year, embedding: bfloat16Hex(vector), bits: packedHex(vector) });

function listOf(vector) {
  const list = new Array(vector.length);
  for (let i = 0; i < list.length; i++) list[i] = vector[i];
  return list;
}

export function inNumbers({ id, title, text, year, vector }) {
  const bits = new Int8Array(signs.buffer, signs.byteOffset, packed(vector).length);
  return put(id, { title, text, year, embedding: listOf(vector), bits: listOf(bits) });
}

export function withTokens({ id, title, text, year, token_vectors: { data, shape } }) {
  const [hex, blocks] = [packedHex(data), {}];
  for (let i = 0; i < shape[0]; i++) blocks[i] = hex.slice(32 * i, 32 * i + 32);
  return put(id, { title, text, year, tokens: { blocks } });
}

export const withTerms = ({ id, title, text, year, terms }) =>
  put(id, { title, text, year, terms: { cells: terms } });

/** Turns each line into bytes, as a file or a pipe needs them, in a buffer that it uses again. */
export function writing(lineOf) {
  const buffer = Buffer.alloc(256 * 1024);
  return (passages, destination) => {
    let end = 0;
    for (const passage of passages) {
      const line = lineOf(passage);
      if (end + 3 * line.length > buffer.length) {
        destination.write(buffer.subarray(0, end));
        end = 0;
      }
      end += buffer.write(line, end);
    }
    destination.end(buffer.subarray(0, end));
  };
}
