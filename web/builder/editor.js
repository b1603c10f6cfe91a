// A definition as a form and as JSON, each following the other.
import { messageOf } from "../app/api.js";
import { fill, html } from "../app/dom.js";
import { shorten, valueText } from "../app/format.js";
import { button, field, note, select } from "../app/parts.js";
import { definitionText } from "../query/summary.js";
import { INPUT_GROUPS, readInput, writeInput } from "./inputs.js";

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Control */
/** @typedef {{control: Control, box: HTMLElement, error: HTMLElement}} Slot */

/** @param {import("./inputs.js").Input} input @returns {Control} */
function controlFor({ choices, expressions, placeholder, list }) {
  if (choices) return select(choices);
  if (expressions === "lines") return html("textarea", { rows: 3 });
  return html("input", { placeholder, list, class: expressions && "code", autocomplete: "off" });
}

/** @param {string} label @param {Control} control @param {Child} hint @returns {Slot} */
function slotFor(label, control, hint) {
  const error = html("p", { class: "error", role: "alert" });
  return { control, error, box: field(label, control, [error, hint]) };
}

export class Editor {
  /** @type {Map<import("./inputs.js").Input, Slot>} */
  #slots = new Map();
  #json = slotFor(
    "JSON",
    html("textarea", { class: "json", oninput: () => this.#takeJson() }),
    "Joins, triggers, rankings and every other setting go here.",
  );
  #chips = html("div", { class: "chips" });
  #fieldNames = html("datalist", { id: "field-names" });
  /** Where a chosen field name goes. @type {Control | undefined} */
  #target;
  /** @type {Members} */
  definition = {};
  /** While a text cannot be read, the definition lags behind it. */
  isReadable = true;

  /** @param {() => void} changed @param {boolean} nameIsFixed */
  constructor(changed, nameIsFixed) {
    this.changed = changed;
    const groups = Object.entries(INPUT_GROUPS).map(([title, inputs]) =>
      html(
        "fieldset",
        {},
        html("legend", {}, title),
        html(
          "div",
          { class: "fields" },
          inputs.map((input) => this.#add(input, nameIsFixed)),
        ),
      ),
    );
    this.form = html("div", { class: "stack" }, groups, this.#chips, this.#fieldNames);
    this.json = this.#json.box;
  }

  /** @param {import("./inputs.js").Input} input @param {boolean} nameIsFixed */
  #add(input, nameIsFixed) {
    const control = controlFor(input);
    const slot = slotFor(input.label, control, input.hint);
    this.#slots.set(input, slot);
    control.disabled = nameIsFixed && input.pointer === "/name";
    control.oninput = () => this.#take(slot, () => writeInput(input, this.definition, control.value.trim()));
    if (input.expressions) control.onfocus = () => (this.#target = control);
    if (input.pointer === "/key_by") this.#target = control;
    slot.box.classList.toggle("full", input.expressions === "line");
    return slot.box;
  }

  #takeJson() {
    this.#take(this.#json, () => {
      const parsed = JSON.parse(this.#json.control.value);
      if (parsed?.constructor !== Object) throw new Error("A definition is one JSON object.");
      this.definition = parsed;
    });
  }

  /** @param {Slot} slot @param {() => void} read */
  #take(slot, read) {
    try {
      read();
      this.#show(slot);
    } catch (error) {
      this.isReadable = false;
      this.#blame(slot, messageOf(error));
    }
    this.changed();
  }

  /** @param {Slot | null} source is left as it was typed */
  #show(source) {
    this.isReadable = true;
    for (const [input, slot] of this.#slots) {
      slot.box.hidden = input.applies ? !input.applies(this.definition) : false;
      if (slot !== source) slot.control.value = readInput(input, this.definition);
    }
    if (source !== this.#json) this.#json.control.value = definitionText(this.definition);
  }

  /** @param {Members} definition */
  load(definition) {
    this.definition = definition;
    this.#show(null);
    this.changed();
  }

  /** @param {Slot | null} culprit @param {string} message */
  #blame(culprit, message) {
    for (const slot of [...this.#slots.values(), this.#json]) {
      fill(slot.error, slot === culprit && message);
      slot.control.ariaInvalid = String(slot === culprit);
    }
  }

  clearError() {
    this.#blame(null, "");
  }

  /** Shows a message at the input that holds the place, or else at the JSON. @param {string} pointer @param {string} message */
  showError(pointer, message) {
    const found = [...this.#slots].find(
      ([input, { box }]) => !box.hidden && `${pointer}/`.startsWith(`${input.pointer}/`),
    );
    const culprit = found?.[1] ?? this.#json;
    this.#blame(culprit, message);
    return culprit.control;
  }

  /** @param {import("./fields.js").EventField[]} fields */
  suggest(fields) {
    const chip = (/** @type {(typeof fields)[0]} */ { path, example }) =>
      button(shorten(path, 40), () => this.#insert(path), {
        class: "small code",
        title: `For example ${valueText(example)}`,
      });
    fill(
      this.#fieldNames,
      fields.map(({ path }) => html("option", { value: path })),
    );
    fill(
      this.#chips,
      fields.length > 0 && note("Fields in the newest events. Choose one to put it at the cursor."),
      fields.map(chip),
    );
  }

  /** @param {string} path */
  #insert(path) {
    const target = /** @type {HTMLInputElement} */ (this.#target);
    const start = target.selectionStart ?? 0;
    const end = target.selectionEnd ?? 0;
    const followsName = start === end && /[\w`]$/.test(target.value.slice(0, start));
    const separator = target instanceof HTMLTextAreaElement ? "\n" : " ";
    target.setRangeText(followsName ? separator + path : path, start, end, "end");
    target.focus();
    target.dispatchEvent(new Event("input"));
  }
}
