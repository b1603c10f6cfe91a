// Building a new query, or editing one.
import { ApiError, call, curlCommand, get, messageOf, queryPath } from "../app/api.js";
import { fill, html, patch } from "../app/dom.js";
import { MINUTE } from "../app/format.js";
import { button, card, copyable, linkButton, note, pageHeading } from "../app/parts.js";
import { definitionOf } from "../query/summary.js";
import { makeClicks } from "../send/clicks.js";
import { streamChoices } from "../send/page.js";
import { Editor } from "./editor.js";
import { fieldsOf, newestEvents } from "./fields.js";
import { Preview, runPreview } from "./preview.js";
import { fromTemplate, TEMPLATE_NAMES } from "./templates.js";

const TYPING_PAUSE = 250;

class Builder {
  #preview = new Preview();
  #command = html("div");
  #failure = html("p", { class: "error", role: "alert" });
  #timer = 0;
  #edits = 0;
  /** @type {{stream: unknown, fields: import("./fields.js").EventField[], samples: Members[] | null} | null} */
  #known = null;

  /** @param {string} existing the name of the query to replace, or empty */
  constructor(existing) {
    this.existing = existing;
    this.editor = new Editor(() => this.#changed(), existing !== "");
  }

  /** @returns {ApiRequest} */
  #request() {
    const json = this.editor.definition;
    return this.existing
      ? { method: "PUT", path: queryPath(this.existing), json }
      : { method: "POST", path: "v1/queries", json };
  }

  #changed() {
    this.#edits++;
    fill(this.#failure);
    patch(this.#command, copyable(curlCommand(this.#request())));
    clearTimeout(this.#timer);
    if (this.editor.isReadable) this.#timer = setTimeout(() => this.#tryOut(), TYPING_PAUSE);
  }

  /** @param {unknown} streams */
  async #learnFields(streams) {
    const [stream] = [streams].flat();
    if (this.#known && this.#known.stream === stream) return this.#known;
    const events = await newestEvents(stream);
    const samples = events.length > 0 ? null : makeClicks(Date.now() - 3 * MINUTE, Date.now(), 2, 0);
    this.editor.suggest(fieldsOf(events));
    return (this.#known = { stream, samples, fields: fieldsOf(samples ?? events) });
  }

  async #tryOut() {
    const edit = this.#edits;
    const { definition } = this.editor;
    try {
      const { samples } = await this.#learnFields(definition.stream);
      const reply = await runPreview(definition, samples);
      if (edit !== this.#edits) return;
      this.editor.clearError();
      this.#preview.show(reply, samples !== null);
    } catch (error) {
      if (edit !== this.#edits) return;
      if (error instanceof ApiError && error.pointer) this.editor.showError(error.pointer, error.message);
      this.#preview.showNothing("No preview yet", messageOf(error));
    }
  }

  /** @param {string} template @param {Members} kept */
  async useTemplate(template, { name, stream }) {
    const { fields } = await this.#learnFields(stream);
    this.editor.load({ name, stream, ...fromTemplate(template, fields) });
  }

  /** @param {Event} event */
  async #save(event) {
    event.preventDefault();
    if (!this.editor.isReadable) return fill(this.#failure, "Mend the marked field first.");
    clearTimeout(this.#timer);
    this.#edits++; // a preview on its way must not clear what saving finds
    try {
      location.hash = `#/queries/${(await call(this.#request())).name}`;
    } catch (error) {
      if (error instanceof ApiError && error.pointer) this.editor.showError(error.pointer, error.message).focus();
      else fill(this.#failure, messageOf(error));
    }
  }

  /** @param {Child} suggestions */
  layout(suggestions) {
    const { editor, existing } = this;
    const save = html("button", { class: "primary" }, existing ? "Replace query" : "Create query");
    const template = (/** @type {string} */ name) =>
      button(name, () => this.useTemplate(name, editor.definition), { class: "small" });
    return html(
      "form",
      { class: "stack builder", onsubmit: (/** @type {Event} */ event) => this.#save(event) },
      existing
        ? pageHeading(
            `Edit ${existing}`,
            "A changed query starts afresh. Its webhooks stay, and are not sent the past again.",
            linkButton("Cancel", `#/queries/${existing}`),
            save,
          )
        : pageHeading(
            "New query",
            "Change the form or the JSON: each follows the other, and the preview follows both.",
            save,
          ),
      this.#failure,
      !existing &&
        html(
          "div",
          { class: "chips inline", role: "group", "aria-label": "Templates" },
          note("Start from"),
          TEMPLATE_NAMES.map(template),
        ),
      html(
        "div",
        { class: "columns" },
        html("section", { class: "card" }, editor.form),
        html(
          "div",
          { class: "stack" },
          html(
            "section",
            { class: "card" },
            editor.json,
            html("details", {}, html("summary", {}, "As a curl command"), this.#command),
          ),
          card("Preview", null, this.#preview.element),
        ),
      ),
      suggestions,
    );
  }
}

/** @type {Page} */
export async function builderPage({ name, parameters }) {
  const builder = new Builder(name);
  const streams = await streamChoices();
  const stream = parameters.get("stream") ?? streams.first ?? "clicks";
  if (name) builder.editor.load(definitionOf(await get(queryPath(name))));
  else await builder.useTemplate(TEMPLATE_NAMES[0], { name: "my-query", stream });
  return builder.layout(streams.suggestions);
}
