// A file's bytes, a piece at a time, unpacked if they are gzip.

const PIECE_BYTES = 256 << 10;
const GZIP_START = [0x1f, 0x8b, 0x08];
const ZSTD_START = [0x28, 0xb5, 0x2f, 0xfd];

/** @typedef {{bytes: Uint8Array<ArrayBuffer>, read: number}} Piece `read` is how much of the file lies behind */

/** @param {Blob} file @param {number} start @param {number} end */
const slice = async (file, start, end) => new Uint8Array(await file.slice(start, end).arrayBuffer());
/** @param {Uint8Array} bytes @param {number} at @param {number[]} pattern */
const matches = (bytes, at, pattern) => pattern.every((byte, place) => bytes[at + place] === byte);

/** @param {Blob} file */
export const isZstd = async (file) => matches(await slice(file, 0, ZSTD_START.length), 0, ZSTD_START);

/** One member of a gzip file, which is all that a browser's decompressor takes. */
class Member {
  #stream = new DecompressionStream("gzip");
  #writer = this.#stream.writable.getWriter();
  /** @type {Uint8Array<ArrayBuffer>[]} */
  #output = [];
  #collected = this.#collect().catch(() => {}); // the writer reports the same failure
  size = 0;

  async #collect() {
    const reader = this.#stream.readable.getReader();
    for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
      this.#output.push(piece.value);
      this.size += piece.value.length;
    }
  }

  /** The last byte goes by itself: it is taken only once all output before it has been collected. @param {Uint8Array<ArrayBuffer>} bytes */
  async write(bytes) {
    await this.#writer.write(bytes.subarray(0, -1));
    await this.#writer.write(bytes.subarray(-1));
    return this.#output.splice(0);
  }

  async close() {
    await this.#writer.close();
    await this.#collected;
    return this.#output.splice(0);
  }
}

/** The next place after `start` where a member might begin, or a piece's end. @param {Blob} file @param {number} start */
async function upToNextHeader(file, start) {
  const bytes = await slice(file, start, start + PIECE_BYTES + GZIP_START.length);
  let at = 0;
  do at = bytes.indexOf(GZIP_START[0], at + 1);
  while (at > 0 && !matches(bytes, at, GZIP_START));
  return { bytes: bytes.subarray(0, at > 0 ? at : PIECE_BYTES), meetsHeader: at > 0 };
}

/**
 * Files joined with cat have several members. One ends where a header follows its own unpacked size.
 * @param {Blob} file @returns {AsyncGenerator<Piece>}
 */
async function* gunzip(file) {
  let member = new Member();
  for (let read = 0; read < file.size;) {
    const { bytes, meetsHeader } = await upToNextHeader(file, read);
    const output = await member.write(bytes);
    read += bytes.length;
    const statedSize =
      meetsHeader && read >= 4 && new DataView((await slice(file, read - 4, read)).buffer).getUint32(0, true);
    if (read === file.size || statedSize === member.size % 2 ** 32) {
      output.push(...(await member.close()));
      member = new Member();
    }
    for (const unpacked of output) yield { bytes: unpacked, read };
  }
}

/** @param {Blob} file @returns {AsyncGenerator<Piece>} */
export async function* fileBytes(file) {
  if (matches(await slice(file, 0, GZIP_START.length), 0, GZIP_START)) {
    try {
      return yield* gunzip(file);
    } catch (cause) {
      throw new Error("The gzip data is damaged or cut short.", { cause });
    }
  }
  for (let read = 0; read < file.size;) {
    const bytes = await slice(file, read, read + PIECE_BYTES);
    yield { bytes, read: (read += bytes.length) };
  }
}
