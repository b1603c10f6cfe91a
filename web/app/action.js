// An action's dialog: what it does, its inputs, the same as a curl command, and the outcome.
import { call, curlCommand, messageOf } from "./api.js";
import { fill, html, patch } from "./dom.js";
import { button, copyable, openDialog, toast } from "./parts.js";

/**
 * @typedef {object} Action
 * @property {string} title
 * @property {string} text
 * @property {string} verb on the button
 * @property {boolean} [destroys]
 * @property {Child} [fields]
 * @property {() => ApiRequest} request may throw, while the fields make no sense
 * @property {(request: ApiRequest) => Promise<any>} [perform] in place of one plain call
 * @property {(reply: any) => string | Node} done a message in passing, or something that stays until it is closed
 */

/** @param {Action} action */
export function offer({ title, text, verb, destroys, fields, request, perform = call, done }) {
  const command = html("div");
  const error = html("p", { class: "error", role: "alert" });
  const confirm = html("button", { class: destroys ? "danger" : "primary", autofocus: !fields && !destroys }, verb);
  const closer = (/** @type {string} */ label) => button(label, () => dialog.close(), { autofocus: destroys });

  const oninput = () => {
    try {
      patch(command, copyable(curlCommand(request())));
      fill(error);
    } catch (cause) {
      fill(error, messageOf(cause));
    }
  };
  const onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      const outcome = done(await perform(request()));
      if (outcome instanceof Node) return fill(form, outcome, html("div", { class: "buttons" }, closer("Done")));
      dialog.close();
      toast(outcome);
    } catch (cause) {
      fill(error, messageOf(cause));
      confirm.disabled = false;
    }
  };
  const buttons = html("div", { class: "buttons" }, closer("Cancel"), confirm);
  const form = html(
    "form",
    { class: "stack", oninput, onsubmit },
    html("p", {}, text),
    fields,
    command,
    error,
    buttons,
  );
  oninput();
  const dialog = openDialog(title, form);
}
