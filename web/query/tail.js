// The end of a feed. It holds an unbroken run of entries up to the newest, so whatever replaced one of them is here too.
import { get, hasStatus, queryPath } from "../app/api.js";

const FIRST_READ = 50;
const MOST_CHARACTERS = 8e6;

/** @template {{seq: number}} Entry */
export class FeedTail {
  /** Oldest first. @type {Entry[]} */
  entries = [];
  #cursor = 0;

  /** @param {string} query @param {"results" | "late"} feed @param {number} most entries to keep */
  constructor(query, feed, most) {
    this.path = `${queryPath(query)}/${feed}`;
    this.feed = feed;
    this.most = most;
  }

  forget() {
    this.entries = [];
    this.#cursor = 0;
  }

  /** @param {number} after @param {number} limit @returns {Promise<Entry[]>} */
  async #read(after, limit) {
    const page = await get(`${this.path}?after=${after}&limit=${limit}`).catch((error) => {
      if (!hasStatus(error, 410)) throw error;
      return get(`${this.path}?limit=${limit}`); // retention has left fewer than these
    });
    return page[this.feed];
  }

  /** Fewer are kept of large entries, as judged by the newest few. @param {number} newest */
  async #affordable(newest) {
    const sample = await this.#read(newest - FIRST_READ, FIRST_READ);
    return Math.min(this.most, Math.ceil((MOST_CHARACTERS * FIRST_READ) / JSON.stringify(sample).length));
  }

  /** Catches up, leaping over what would not be kept anyway. @returns {Promise<boolean>} whether anything changed */
  async advance() {
    const newest = (await get(`${this.path}?after=latest`)).next;
    if (newest === this.#cursor) return false;
    const known = newest > this.#cursor ? this.#cursor : 0; // a feed that shrank belongs to a new query of that name
    const most = newest - known > FIRST_READ ? await this.#affordable(newest) : this.most;
    const after = Math.max(known, newest - most);
    const fresh = await this.#read(after, Math.max(newest - after, 1));
    const follows = fresh[0]?.seq === this.#cursor + 1;
    this.entries = [...(follows ? this.entries : []), ...fresh].slice(-most);
    this.#cursor = fresh.at(-1)?.seq ?? newest;
    return true;
  }
}

/** The results that nothing has replaced. @param {Result[]} results @param {number} generation */
export function standing(results, generation) {
  const replaced = new Set(results.flatMap((result) => result.replaces ?? []));
  return results.filter(
    (result) => result.values && !replaced.has(result.seq) && (result.generation ?? 1) === generation,
  );
}
