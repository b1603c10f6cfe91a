// What an empty server shows.
import { batchRequest, curlCommand } from "../app/api.js";
import { html } from "../app/dom.js";
import { card, copyable, linkButton } from "../app/parts.js";

export function welcome() {
  const example = { ...batchRequest("clicks", ""), json: { ts: new Date().toISOString(), page: "/pricing" } };
  return html(
    "div",
    { class: "welcome stack" },
    html("h1", {}, "Nothing is flowing yet"),
    html(
      "p",
      { class: "lead" },
      "Tidemark turns events into windowed results, and can always say why a window has not fired. The demo shows it at work on made-up clicks.",
    ),
    html("div", { class: "buttons" }, linkButton("Start the demo", "#/demo", "primary")),
    card(
      "1. Send your events",
      null,
      html("p", {}, "Any JSON objects will do. Post them, paste them or upload a file."),
      copyable(curlCommand(example)),
      html("div", {}, linkButton("Paste or upload", "#/send")),
    ),
    card(
      "2. Ask a question",
      null,
      html(
        "p",
        {},
        "Start from a template, pick the fields, and see the answer before you save it. The query then keeps that answer up to date.",
      ),
      html("div", {}, linkButton("Build a query", "#/new")),
    ),
  );
}
