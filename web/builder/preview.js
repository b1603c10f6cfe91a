// What a definition would give, from the server's own engine.
import { call } from "../app/api.js";
import { html, patch } from "../app/dom.js";
import { plural } from "../app/format.js";
import { badge, emptyState, note, notice } from "../app/parts.js";
import { PagedTable, windowColumns } from "../app/table.js";
import { standing } from "../query/tail.js";

/** @typedef {{steps: {results: Result[], late: LateEntry[]}[], windows: OpenWindow[], waiting_for: string | null, warnings: string[], truncated: boolean}} Reply */

/** Without `samples` it runs on the stream's newest events. @param {Members} query @param {Members[] | null} samples @returns {Promise<Reply>} */
export const runPreview = (query, samples) =>
  call({ method: "POST", path: "v1/preview", json: { query, batches: samples ? [samples] : undefined } });

export class Preview {
  #remarks = html("div", { class: "stack" });
  /** @type {PagedTable<OpenWindow>} */
  #table = new PagedTable(5);
  element = html("div", { class: "stack" }, this.#remarks, this.#table.element);

  /** @param {string} title @param {string} text */
  showNothing(title, text) {
    patch(this.#remarks);
    this.#table.show([], [], () => emptyState(title, text));
  }

  /** @param {Reply} reply @param {boolean} isSample */
  show({ steps, windows, warnings, truncated, waiting_for: waitingFor }, isSample) {
    const results = standing(
      steps.flatMap((step) => step.results),
      1,
    );
    const late = steps.flatMap((step) => step.late);
    const place = (/** @type {OpenWindow} */ row) => JSON.stringify([row.key, row.window]);
    const fired = new Set(results.map(place));
    const open = windows.filter((window) => !fired.has(place(window)));
    const rows = [...results, ...open];
    const origin = isSample ? "made-up clicks, since the stream has no events yet" : "the stream’s newest events";
    patch(
      this.#remarks,
      note(
        `${plural(results.length, "result")} and ${plural(open.length, "open window")}${truncated ? " or more" : ""} from ${origin}. Nothing is stored.`,
      ),
      warnings.map((warning) => notice("warn", warning)),
      late.length > 0 &&
        notice(
          "warn",
          `${plural(late.length, "event")} entered no window. The first: ${late[0].detail ?? late[0].reason}`,
        ),
    );
    /** @type {Column<OpenWindow>} */
    const state = {
      title: "State",
      kind: "number",
      cell: (row) => ("seq" in row ? badge("Fired", "good") : badge("Still open")),
    };
    this.#table.show([...windowColumns(rows), state], rows, () =>
      emptyState("These events give no results", waitingFor),
    );
  }
}
