// Tables, which put one page of rows into the document however many there are.
import { html, patch } from "./dom.js";
import { count, interval, roundedText, valueText } from "./format.js";
import { button } from "./parts.js";

const MOST_COLUMNS = 24;

/** @template Row @param {Column<Row>[]} columns @param {Row[]} rows */
export function table(columns, rows) {
  const headings = columns.map(({ title, kind }) => html("th", { class: kind, scope: "col" }, title));
  const line = (/** @type {Row} */ row) =>
    html(
      "tr",
      {},
      columns.map(({ title, cell, kind }) => html("td", { class: kind, "data-title": title }, cell(row))),
    );
  return html(
    "div",
    { class: "table" },
    html("table", {}, html("thead", {}, html("tr", {}, headings)), html("tbody", {}, rows.map(line))),
  );
}

/** Nothing when there is only one page. @param {string} place @param {(() => void) | false} back @param {(() => void) | false} on */
export function pager(place, back, on) {
  const step = (/** @type {string} */ label, /** @type {(() => void) | false} */ go) =>
    button(label, go || (() => {}), { class: "small", disabled: !go });
  return (back || on) && html("div", { class: "pager" }, place, step("Previous", back), step("Next", on));
}

/** @template Row */
export class PagedTable {
  element = html("div");
  #page = 0;

  /** @param {number} pageRows */
  constructor(pageRows = 12) {
    this.pageRows = pageRows;
  }

  /** @param {Column<Row>[]} columns @param {Row[]} rows @param {() => Child} empty */
  show(columns, rows, empty) {
    if (rows.length === 0) return patch(this.element, empty());
    const lastPage = Math.ceil(rows.length / this.pageRows) - 1;
    this.#page = Math.min(this.#page, lastPage);
    const start = this.#page * this.pageRows;
    const shown = rows.slice(start, start + this.pageRows);
    const turn = (/** @type {number} */ pages) => () => {
      this.#page += pages;
      this.show(columns, rows, empty);
    };
    const place = `${count(start + 1)}–${count(start + shown.length)} of ${count(rows.length)}`;
    patch(
      this.element,
      table(columns, shown),
      pager(place, this.#page > 0 && turn(-1), this.#page < lastPage && turn(1)),
    );
  }
}

/**
 * A column for each member that the first objects have.
 * @template Row @param {Row[]} rows @param {(row: Row) => Members | null} objectOf @returns {Column<Row>[]}
 */
export function memberColumns(rows, objectOf, textOf = valueText) {
  const sample = rows.slice(0, 100).map((row) => objectOf(row) ?? {});
  const names = [...new Set(sample.flatMap(Object.keys))].slice(0, MOST_COLUMNS);
  return names.map((name) => ({
    title: name,
    kind: sample.some((object) => typeof object[name] === "number") ? "name number" : "name",
    cell: (row) => {
      const object = objectOf(row) ?? {};
      if (!Object.hasOwn(object, name)) return null;
      return object[name] === null ? html("span", { class: "muted" }, "null") : textOf(object[name]);
    },
  }));
}

/** @template {OpenWindow} Row @param {Row[]} rows @returns {Column<Row>[]} */
export function windowColumns(rows) {
  /** @type {Column<Row>} */
  const window = { title: "Window (UTC)", kind: "time", cell: (row) => interval(row.window) };
  return [
    ...(rows[0]?.window ? [window] : []),
    ...memberColumns(rows, (row) => row.key),
    ...memberColumns(rows, (row) => row.values, roundedText),
  ];
}
