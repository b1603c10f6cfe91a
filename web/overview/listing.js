// The server's queries or streams, fetched one page at a time, so that their number costs nothing.
import { get } from "../app/api.js";
import { html, patch } from "../app/dom.js";
import { compact } from "../app/format.js";
import { Rate } from "../app/live.js";
import { emptyState } from "../app/parts.js";
import { pager, table } from "../app/table.js";

const PAGE_ROWS = 20;

/** @template {Query | Stream} Item */
export class Listing {
  element = html("div");
  /** For each page before the one shown, its last name. @type {string[]} */
  #trail = [];
  /** @type {Map<string, Rate>} */
  #rates = new Map();

  /**
   * @param {object} kind
   * @param {"queries" | "streams"} kind.member
   * @param {(rate: Column<Item>) => Column<Item>[]} kind.columns
   * @param {(item: Item) => number} kind.events
   * @param {() => Child} kind.empty
   * @param {() => void} refresh
   */
  constructor(kind, refresh) {
    this.kind = kind;
    this.refresh = refresh;
    const label = `Find ${kind.member}`;
    this.search = html("input", {
      type: "search",
      placeholder: label,
      "aria-label": label,
      oninput: () => this.#go([]),
    });
  }

  /** @param {string[]} trail */
  #go(trail) {
    this.#trail = trail;
    this.refresh();
  }

  /** @returns {Promise<boolean>} whether the server has none at all */
  async load() {
    const { member, columns, events, empty } = this.kind;
    const trail = this.#trail;
    const search = this.search.value.trim();
    const parameters = new URLSearchParams({ search, after: trail.at(-1) ?? "", limit: String(PAGE_ROWS + 1) });
    /** @type {Item[]} */
    const found = (await get(`v1/${member}?${parameters}`))[member];
    if (found.length === 0) {
      if (trail.length > 0) this.#go(trail.slice(0, -1));
      else patch(this.element, search ? emptyState("Nothing found", `No name contains “${search}”.`) : empty());
      return trail.length === 0 && !search;
    }

    const items = found.slice(0, PAGE_ROWS);
    this.#rates = new Map(items.map(({ name }) => [name, this.#rates.get(name) ?? new Rate()]));
    const rateOf = (/** @type {Item} */ item) => {
      const rate = this.#rates.get(item.name)?.measure(events(item));
      return rate == null ? "–" : compact(rate);
    };
    const shown = columns({ title: "Events/s", kind: "number", cell: rateOf });
    if (items.some((item) => item.owner)) shown.push({ title: "Node", cell: (item) => item.owner });
    const back = trail.length > 0 && (() => this.#go(trail.slice(0, -1)));
    const on = found.length > PAGE_ROWS && (() => this.#go([...trail, items[PAGE_ROWS - 1].name]));
    patch(this.element, table(shown, items), pager(`Page ${trail.length + 1}`, back, on));
    return false;
  }
}
