// A query's webhooks, and what can be done to them.
import { offer } from "../app/action.js";
import { get, queryPath } from "../app/api.js";
import { html } from "../app/dom.js";
import { count, moment } from "../app/format.js";
import { badge, button, copyable, emptyState, field, note, notice, select } from "../app/parts.js";
import { PagedTable } from "../app/table.js";

/** @param {Webhook} hook */
function stateOf(hook) {
  const retry = hook.next_attempt && ` Attempt ${hook.attempts + 1} is due at ${moment(hook.next_attempt)}.`;
  return [
    !hook.enabled ? badge("Paused", "warn") : hook.last_error ? badge("Failing", "bad") : badge("Delivering", "good"),
    hook.last_error && note(hook.last_error, retry),
    hook.skipped > 0 && note(`${count(hook.skipped)} skipped`),
  ];
}

/** @param {string} text */
function parseTemplate(text) {
  try {
    return text.trim() ? JSON.parse(text) : undefined;
  } catch {
    throw new Error('The template must be JSON, such as {"text": "{{values.n}} errors"}.');
  }
}

export class Webhooks {
  /** @type {PagedTable<Webhook>} */
  #table = new PagedTable();
  element = html(
    "div",
    {},
    html(
      "div",
      { class: "toolbar" },
      note("Each entry is posted signed, in order and at least once."),
      button("Add a webhook", () => this.#add(), { class: "small" }),
    ),
    this.#table.element,
  );

  /** @param {string} query @param {() => void} refresh */
  constructor(query, refresh) {
    this.path = `${queryPath(query)}/webhooks`;
    this.refresh = refresh;
  }

  /** @returns {Promise<Webhook[]>} */
  async load() {
    const { webhooks } = await get(this.path);
    /** @type {Column<Webhook>[]} */
    const columns = [
      {
        title: "Receiver",
        kind: "title",
        cell: (hook) => [hook.url, note(`No. ${hook.id}, ${hook.feed === "late" ? "late events" : "results"}`)],
      },
      { title: "State", kind: "whole", cell: stateOf },
      { title: "Delivered through", kind: "number", cell: (hook) => count(hook.delivered) },
      { title: "Pending", kind: "number", cell: (hook) => count(hook.pending) },
      { title: "Actions", kind: "number whole", cell: (hook) => this.#buttons(hook) },
    ];
    this.#table.show(columns, webhooks, () =>
      emptyState("No webhooks", "Add one to have results pushed to your own service, or to a chat such as Slack."),
    );
    return webhooks;
  }

  /** @param {string} message */
  #changed(message) {
    this.refresh();
    return message;
  }

  #add() {
    const url = html("input", { type: "url", required: true, placeholder: "https://example.com/tidemark" });
    const feed = select({ results: "Results", late: "Late events" });
    const from = select({ latest: "Now on", earliest: "The oldest entry kept" });
    const template = html("textarea", { rows: 2, placeholder: '{"text": "{{key.page}} had {{values.views}} views"}' });
    offer({
      title: "Add a webhook",
      text: "A delivery that fails is tried again until it succeeds.",
      verb: "Add",
      fields: [
        field("URL", url),
        html("div", { class: "fields" }, field("Send", feed), field("From", from)),
        field("Template", template, "Optional: a body of your own, sent once for each entry."),
      ],
      request: () => ({
        method: "POST",
        path: this.path,
        json: { url: url.value, feed: feed.value, from: from.value, template: parseTemplate(template.value) },
      }),
      done: ({ secret }) =>
        html(
          "div",
          { class: "stack" },
          notice("good", this.#changed("Added. Keep this secret to verify signatures: it is shown only once.")),
          copyable(secret),
        ),
    });
  }

  /** @param {Webhook} hook */
  #buttons(hook) {
    const path = `${this.path}/${hook.id}`;
    const after = html("input", { type: "number", min: 0, value: 0, required: true });
    /** @type {Omit<import("../app/action.js").Action, "title">[]} */
    const actions = [
      {
        verb: "Test",
        text: "Sends one message without entries, and changes nothing.",
        request: () => ({ method: "POST", path: `${path}/test` }),
        done: ({ ok, status, error }) =>
          ok ? notice("good", `The receiver answered ${status}.`) : notice("bad", error),
      },
      {
        verb: hook.enabled ? "Pause" : "Resume",
        text: "While a webhook is paused its entries wait, and it resumes where it stood.",
        request: () => ({ method: "PATCH", path, json: { enabled: !hook.enabled } }),
        done: () => this.#changed(hook.enabled ? "Paused." : "Resumed."),
      },
      {
        verb: "Replay",
        text: `Everything through entry ${hook.delivered} has been delivered. A lower number sends entries again, and a higher one skips them.`,
        fields: field("Go on after entry", after),
        request: () => ({ method: "PATCH", path, json: { delivered: after.valueAsNumber } }),
        done: () => this.#changed(`Going on after entry ${after.value}.`),
      },
      {
        verb: "Remove",
        text: "Entries that are still pending are not delivered.",
        destroys: true,
        request: () => ({ method: "DELETE", path }),
        done: () => this.#changed("Removed."),
      },
    ];
    return actions.map((action) =>
      button(action.verb, () => offer({ ...action, title: `${action.verb} the webhook to ${hook.url}` }), {
        class: "small",
      }),
    );
  }
}
