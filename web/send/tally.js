// Receipts, added up and shown.
import { count, plural } from "../app/format.js";
import { linkButton, note, notice, queryLink, streamLink } from "../app/parts.js";
import { table } from "../app/table.js";

const MOST_QUERIES = 20;
const COUNTS = /** @type {const} */ (["results", "late", "future", "invalid"]);

export class Tally {
  events = 0;
  duplicates = 0;
  /** @type {Map<string, Outcome>} */
  #outcomes = new Map();

  /** @param {Receipt} receipt */
  add({ accepted, duplicate, queries = {} }) {
    if (duplicate) this.duplicates++;
    else this.events += accepted;
    for (const [name, outcome] of Object.entries(queries)) {
      const sum = this.#outcomes.get(name) ?? {};
      for (const kind of COUNTS) sum[kind] = (sum[kind] ?? 0) + (outcome[kind] ?? 0);
      sum.detail ??=
        outcome.detail ??
        (outcome.state && `It is ${outcome.state.replace("_", " ")}, so these counts are incomplete.`);
      this.#outcomes.set(name, sum);
    }
    return this;
  }

  /** @param {string} stream */
  show(stream) {
    const rows = [...this.#outcomes];
    /** @type {Column<[string, Outcome]>[]} */
    const counts = COUNTS.map((kind) => ({
      title: kind[0].toUpperCase() + kind.slice(1),
      kind: "number",
      cell: ([, sum]) => count(sum[kind] ?? 0),
    }));
    const repeats = this.duplicates > 0 && ` ${plural(this.duplicates, "batch was", "batches were")} there already.`;
    return [
      notice("good", `Stored ${plural(this.events, "event")} in `, streamLink(stream), ".", repeats),
      rows.length === 0
        ? note(linkButton("Query this stream", `#/new?stream=${stream}`))
        : table(
            [{ title: "Query", cell: ([name, { detail }]) => [queryLink(name), detail && note(detail)] }, ...counts],
            rows.slice(0, MOST_QUERIES),
          ),
      rows.length > MOST_QUERIES && note(`And ${plural(rows.length - MOST_QUERIES, "more query", "more queries")}.`),
    ];
  }
}
