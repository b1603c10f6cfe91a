// The bearer token, which is kept for this tab only, and the prompt for it.
import { html } from "./dom.js";
import { field, openDialog } from "./parts.js";

/** @type {Promise<void> | null} */
let asking = null;

export const currentToken = () => sessionStorage.getItem("token") ?? "";

export function signOut() {
  sessionStorage.removeItem("token");
  location.reload();
}

/** Every request that needs a token waits for the same prompt. */
export function askForToken() {
  asking ??= new Promise((resolve) => {
    const input = html("input", { type: "password", required: true, pattern: "\\s*[ -~]+", autocomplete: "off" });
    const submit = (/** @type {Event} */ event) => {
      event.preventDefault();
      sessionStorage.setItem("token", input.value.trim());
      dialog.onclose = null;
      dialog.remove();
      asking = null;
      dispatchEvent(new Event("toolschange"));
      resolve();
    };
    const dialog = openDialog(
      "Sign in",
      html(
        "form",
        { class: "stack", onsubmit: submit },
        html(
          "p",
          {},
          "This server needs a token: the one given as --token, or else the file “token” in its data folder.",
        ),
        field("Token", input, "A read token lets you look at everything and change nothing."),
        currentToken() && html("p", { class: "error", role: "alert" }, "The server does not know that token."),
        html("div", { class: "buttons" }, html("button", { class: "primary" }, "Sign in")),
      ),
    );
    dialog.onclose = () => dialog.showModal(); // nothing works without it
  });
  return asking;
}
