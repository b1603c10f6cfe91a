// The small parts that every page is made of.
import { html, landmark } from "./dom.js";

let lastId = 0;
let toastTimer = 0;

/** @param {string} title @param {Child} subtitle @param {Child[]} actions */
export function pageHeading(title, subtitle, ...actions) {
  document.title = `${title} · Tidemark`;
  return html(
    "div",
    { class: "page-heading" },
    html("div", {}, html("h1", {}, title), html("p", { class: "muted" }, subtitle)),
    html("div", { class: "buttons" }, actions),
  );
}

/** @param {string} title @param {Child} tools @param {Child[]} content */
export function card(title, tools, ...content) {
  const heading = html("header", {}, html("h2", {}, title), html("div", { class: "buttons" }, tools));
  return html("section", { class: "card", "aria-label": title }, heading, content);
}

/** @param {string} title @param {Child} text @param {Child[]} actions */
export function emptyState(title, text, ...actions) {
  const buttons = actions.length > 0 && html("div", { class: "buttons" }, actions);
  return html("div", { class: "empty" }, html("h3", {}, title), html("p", {}, text), buttons);
}

/** @typedef {"" | "good" | "warn" | "bad"} Tone */

/** @param {string} text @param {Tone} tone */
export const badge = (text, tone = "") => html("span", { class: `badge ${tone}` }, text);
/** @param {Tone} tone @param {Child[]} content */
export const notice = (tone, ...content) => html("p", { class: `notice ${tone}` }, content);
/** @param {Child[]} content */
export const note = (...content) => html("p", { class: "note" }, content);
/** @param {string} label @param {() => unknown} onclick @param {Members} attributes */
export const button = (label, onclick, attributes = {}) =>
  html("button", { type: "button", onclick, ...attributes }, label);
/** @param {string} label @param {string} href @param {string} kind */
export const linkButton = (label, href, kind = "") => html("a", { class: `button ${kind}`, href }, label);
/** @param {string} name */
export const queryLink = (name) => html("a", { href: `#/queries/${name}` }, name);
/** @param {string} name */
export const streamLink = (name) => html("a", { href: `#/streams/${name}` }, name);
/** @param {Child[]} items */
export const commaList = (items) => items.map((item, place) => [place > 0 && ", ", item]);

/** @param {[label: string, value: Child, detail?: Child][]} entries */
export function figures(entries) {
  const figure = (/** @type {(typeof entries)[0]} */ [label, value, detail]) =>
    html("div", {}, html("dt", {}, label), html("dd", {}, value), detail && html("dd", { class: "note" }, detail));
  return html("dl", { class: "figures" }, entries.map(figure));
}

/** @param {string} label @param {HTMLElement} control @param {Child} hint */
export function field(label, control, hint = null) {
  control.id = `field-${++lastId}`;
  control.spellcheck = false;
  control.setAttribute("aria-describedby", `${control.id}-hint`);
  const help = html("div", { id: `${control.id}-hint`, class: "note" }, hint);
  return html("div", { class: "field" }, html("label", { for: control.id }, label), control, help);
}

/** @param {Record<string, string>} labels by value @param {Members} attributes */
export function select(labels, attributes = {}) {
  return html(
    "select",
    attributes,
    Object.entries(labels).map(([value, label]) => html("option", { value }, label)),
  );
}

/** Text to copy. Where the clipboard is closed, as it is on plain HTTP, the text is left selected. @param {string} text */
export function copyable(text) {
  const copy = async (/** @type {Event} */ event) => {
    const shown = /** @type {Element} */ (/** @type {Element} */ (event.target).previousElementSibling);
    getSelection()?.selectAllChildren(shown);
    await navigator.clipboard?.writeText(text);
  };
  const copier = html("button", { type: "button", class: "small", onclick: copy }, "Copy");
  return html("div", { class: "copyable" }, html("pre", {}, text), copier);
}

/** @param {string} title @param {Child[]} content */
export function openDialog(title, ...content) {
  const dialog = html(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    html("h2", {}, title),
    content,
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** @param {string} message */
export function toast(message) {
  landmark("#toast").replaceChildren(html("p", {}, message));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => landmark("#toast").replaceChildren(), 6000);
}

/** Tabs as ARIA describes them, arrow keys included. @param {Record<string, HTMLElement>} panels by title */
export function tabs(panels) {
  const contents = Object.values(panels);
  const choose = (/** @type {number} */ chosen) =>
    handles.forEach((handle, place) => {
      handle.ariaSelected = String(place === chosen);
      handle.tabIndex = place === chosen ? 0 : -1;
      contents[place].hidden = place !== chosen;
    });
  /** @type {HTMLButtonElement[]} */
  const handles = Object.keys(panels).map((title, place) => {
    const onkeydown = (/** @type {KeyboardEvent} */ { key }) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (step) handles.at((place + step) % handles.length)?.focus();
    };
    contents[place].role = "tabpanel";
    contents[place].ariaLabel = title;
    return button(title, () => choose(place), { role: "tab", onkeydown, onfocus: () => choose(place) });
  });
  choose(0);
  return html("section", { class: "card" }, html("div", { role: "tablist" }, handles), contents);
}
