// Cuts a file's bytes into batches of whole events. It judges only what lies between events, and blanks out a byte-order
// mark and an array's brackets and commas, so that each batch reads as objects one after another on the lines they had.

const [QUOTE, BACKSLASH, OPEN, CLOSE, NEWLINE, SPACE, TAB, RETURN] = new TextEncoder().encode('"\\{}\n \t\r');
const BYTE_ORDER_MARK = [0xef, 0xbb, 0xbf];
const LARGEST_EVENT = 64 << 20;

/** For each place between events, what may come and where it leads. @type {Record<string, Record<string, string>>} */
const MOVES = {
  outside: { "{": "outside", "[": "opened" },
  opened: { "{": "item", "]": "outside" },
  item: { ",": "comma", "]": "outside" },
  comma: { "{": "item" },
};

/** @typedef {{body: Uint8Array<ArrayBuffer>, firstLine: number}} Batch */

export class Cutter {
  #place = "outside";
  #depth = 0;
  #inString = false;
  #escaped = false;
  /** How much of a byte-order mark has been read. Files that were joined end to end each bring their own. */
  #marked = 0;
  #line = 1;
  #firstLine = 1;
  /** @type {Uint8Array<ArrayBuffer>[]} */
  #pending = [];
  #pendingBytes = 0;

  /** @param {number} batchBytes a batch ends with the first event that reaches this size */
  constructor(batchBytes) {
    this.batchBytes = batchBytes;
  }

  /** @param {string} complaint */
  #fault(complaint) {
    return new Error(`Line ${this.#line}: ${complaint}`);
  }

  /** @param {number} byte @returns {number} the byte to send in its place */
  #between(byte) {
    if (byte === SPACE || byte === NEWLINE || byte === RETURN || byte === TAB) return byte;
    if (this.#place === "outside" && byte === BYTE_ORDER_MARK[this.#marked]) {
      this.#marked = (this.#marked + 1) % BYTE_ORDER_MARK.length;
      return SPACE;
    }
    const moves = MOVES[this.#place];
    const next = moves[String.fromCharCode(byte)];
    if (!next)
      throw this.#fault(
        `expected ${Object.keys(moves).join(" or ")}. Events are JSON objects in UTF-8, one after another or in an array.`,
      );
    this.#place = next;
    if (byte !== OPEN) return SPACE;
    this.#depth = 1;
    return byte;
  }

  /** @param {number} byte */
  #within(byte) {
    if (this.#escaped) this.#escaped = false;
    else if (byte === QUOTE) this.#inString = !this.#inString;
    else if (!this.#inString) this.#depth += byte === OPEN ? 1 : byte === CLOSE ? -1 : 0;
    else if (byte === BACKSLASH) this.#escaped = true;
    else if (byte === NEWLINE) throw this.#fault("a string is not closed on its line.");
  }

  /** @param {Uint8Array<ArrayBuffer>} piece */
  #keep(piece) {
    this.#pending.push(piece);
    this.#pendingBytes += piece.length;
  }

  /** @returns {Batch} */
  #take() {
    const body = new Uint8Array(this.#pendingBytes);
    let filled = 0;
    for (const piece of this.#pending) {
      body.set(piece, filled);
      filled += piece.length;
    }
    const batch = { body, firstLine: this.#firstLine };
    this.#pending = [];
    this.#pendingBytes = 0;
    this.#firstLine = this.#line;
    return batch;
  }

  /** Takes over the file's next bytes. @param {Uint8Array<ArrayBuffer>} bytes @returns {Batch[]} those that are now full */
  push(bytes) {
    const batches = [];
    let start = 0;
    for (let at = 0; at < bytes.length; at++) {
      const byte = bytes[at];
      if (this.#depth === 0) bytes[at] = this.#between(byte);
      else this.#within(byte);
      if (byte === NEWLINE) this.#line++;
      if (this.#depth === 0 && this.#pendingBytes + at + 1 - start >= this.batchBytes) {
        this.#keep(bytes.subarray(start, at + 1));
        start = at + 1;
        batches.push(this.#take());
      }
    }
    this.#keep(bytes.subarray(start));
    if (this.#pendingBytes > LARGEST_EVENT)
      throw this.#fault("an event has gone on for over 64 MiB. Is a closing brace missing?");
    return batches;
  }

  /** @returns {Batch} the rest */
  finish() {
    if (this.#depth > 0) throw this.#fault("the file ends within an event.");
    if (this.#place !== "outside") throw this.#fault("the file ends before its array is closed with ].");
    return this.#take();
  }
}
