// Keeping a page fresh, also through the server's absence.
import { ApiError, messageOf } from "./api.js";
import { html, landmark, patch } from "./dom.js";
import { SECOND } from "./format.js";

/** @param {number} millis */
export const sleep = (millis) => new Promise((resolve) => setTimeout(resolve, millis));

/** @param {string} message empty for none */
export function showTrouble(message) {
  patch(landmark("#connection"), message && html("p", {}, message));
}

/**
 * Runs a task now, and a second after each run while the tab is visible. Runs never overlap, and a slow
 * one earns a longer rest, so that watching does not burden a busy server.
 * @param {AbortSignal} signal @param {() => Promise<void>} task
 * @returns {{first: Promise<void>, now: () => Promise<void>}} `now` adds a run
 */
export function keepFresh(signal, task) {
  let running = Promise.resolve();
  const run = async () => {
    if (signal.aborted) return;
    try {
      await task();
      showTrouble("");
    } catch (error) {
      if (!(error instanceof ApiError)) reportError(error);
      if (!signal.aborted) showTrouble(`${messageOf(error)} Trying again…`);
    }
  };
  const now = () => (running = running.then(run));
  const first = now();
  first.then(async () => {
    for (let took = 0; !signal.aborted;) {
      await sleep(Math.min(Math.max(2 * took, SECOND), 10 * SECOND));
      const start = performance.now();
      if (!document.hidden) await now();
      took = performance.now() - start;
    }
  });
  return { first, now };
}

/** How fast a counter grows, over its last few readings. */
export class Rate {
  /** @type {{at: number, total: number}[]} */
  #readings = [];

  /** @param {number} total @returns {number | null} per second, once that can be told */
  measure(total) {
    const at = performance.now();
    this.#readings = this.#readings.filter((reading) => reading.total <= total).slice(-8);
    this.#readings.push({ at, total });
    const oldest = this.#readings[0];
    return at - oldest.at < SECOND / 2 ? null : ((total - oldest.total) * SECOND) / (at - oldest.at);
  }
}
