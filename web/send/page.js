// Sending events: pasted, from files, or made up.
import { batchRequest, call, curlCommand, get, messageOf } from "../app/api.js";
import { fill, html, patch } from "../app/dom.js";
import { bytes, MINUTE, plural } from "../app/format.js";
import { button, card, copyable, field, linkButton, note, notice, pageHeading, tabs, toast } from "../app/parts.js";
import { makeClicks } from "./clicks.js";
import { DEMO_ADDRESS, demoControls, demoSettings, startDemo, stopDemo } from "./demo.js";
import { Tally } from "./tally.js";
import { releaseWatermark, uploadFiles } from "./upload.js";

const SUGGESTED_STREAMS = 100;
const LONGEST_COMMAND = 4000;

/** @typedef {() => {stream: string, source: string}} Destination */

/** Streams for an input to suggest. */
export async function streamChoices() {
  /** @type {{streams: Stream[]}} */
  const { streams } = await get(`v1/streams?limit=${SUGGESTED_STREAMS}`);
  return {
    first: streams.at(0)?.name,
    suggestions: html(
      "datalist",
      { id: "stream-names" },
      streams.map(({ name }) => html("option", { value: name })),
    ),
  };
}

/** @param {Destination} destination */
function pastePanel(destination) {
  const text = html("textarea", { rows: 8, placeholder: '{"ts": "2026-05-01T10:00:05Z", "page": "/pricing"}' });
  const outcome = html("div", { class: "stack", role: "status" });
  const command = html("div");
  const request = () => ({ ...batchRequest(destination().stream, destination().source), body: text.value.trimEnd() });
  const showCommand = () =>
    patch(
      command,
      text.value.length < LONGEST_COMMAND
        ? copyable(curlCommand(request()))
        : note("This is too long for a command. Save it to a file, and use tidemark send."),
    );
  const post = async () => {
    sender.disabled = true;
    try {
      fill(outcome, new Tally().add(await call(request())).show(destination().stream));
    } catch (error) {
      fill(outcome, notice("bad", messageOf(error)));
    }
    sender.disabled = false;
  };
  const makeUp = () => {
    text.value = makeClicks(Date.now() - 3 * MINUTE, Date.now(), 0.1, 0)
      .map((click) => JSON.stringify(click))
      .join("\n");
    showCommand();
  };
  const sender = button("Send", post, { class: "primary" });
  const element = html(
    "div",
    { class: "stack" },
    field("Events", text, "One JSON object, an array of them, or one after another."),
    html("div", { class: "buttons" }, sender, button("Fill in made-up clicks", makeUp)),
    outcome,
    html("details", {}, html("summary", {}, "As a curl command"), command),
  );
  showCommand();
  return { element, showCommand };
}

/** @param {File[]} files @param {ReturnType<Destination>} destination @param {HTMLElement} outcome */
async function followUpload(files, destination, outcome) {
  const total = files.reduce((sum, file) => sum + file.size, 0);
  const tally = new Tally();
  const stopper = new AbortController();
  const progress = (/** @type {number} */ done) =>
    patch(
      outcome,
      html("progress", { value: done, max: total || 1, "aria-label": "Upload" }),
      html(
        "div",
        { class: "toolbar" },
        note(`${bytes(done)} of ${bytes(total)}, ${plural(tally.events, "event")}`),
        button("Stop", () => stopper.abort(new Error("Stopped.")), { class: "small" }),
      ),
    );
  /** @type {import("./upload.js").Upload} */
  const upload = { ...destination, signal: stopper.signal, took: (receipt) => tally.add(receipt), progress };
  const finish = () => fill(outcome, tally.show(destination.stream));
  try {
    progress(0);
    await uploadFiles(files, upload);
    finish();
  } catch (error) {
    const release = button("Release the watermark", () =>
      releaseWatermark(upload).then(finish, (cause) => toast(messageOf(cause))),
    );
    const held = note(
      `${plural(tally.events, "event")} before that were stored. The watermark stays held for up to an hour, so that the rest can follow without being late.`,
    );
    fill(
      outcome,
      notice("bad", messageOf(error)),
      tally.events + tally.duplicates > 0 && [held, html("div", {}, release)],
    );
  }
  if (!outcome.isConnected) toast(outcome.firstChild?.textContent ?? "");
}

/** @param {Destination} destination */
function uploadPanel(destination) {
  const outcome = html("div", { class: "stack", role: "status" });
  const onchange = async () => {
    const files = [...(chooser.files ?? [])];
    if (files.length === 0) return;
    chooser.disabled = true;
    await followUpload(files, destination(), outcome);
    chooser.disabled = false;
    chooser.value = "";
  };
  const chooser = html("input", { type: "file", multiple: true, onchange });
  const hint =
    "Choose or drop NDJSON or JSON of any size, plain or gzip. No window fires until the last batch, so order does not matter.";
  return html("div", { class: "stack" }, field("Files", chooser, hint), outcome);
}

function demoCard() {
  const body = html("div", { class: "stack" });
  const run = (/** @type {() => unknown} */ change) => () =>
    Promise.resolve(change()).then(show, (error) => toast(messageOf(error)));
  /** @returns {void} */
  const show = () =>
    fill(
      body,
      html(
        "p",
        {},
        "Three sources of made-up clicks and four queries on them. This tab sends the clicks for as long as it is open.",
      ),
      demoSettings()
        ? [
            demoControls(),
            note(
              "Disorder is how far behind a straggler may be: raise it for more corrections and late events. A stalled source holds the watermark until it counts as idle.",
            ),
            html(
              "div",
              { class: "buttons" },
              linkButton("Watch it", DEMO_ADDRESS, "primary"),
              button("Stop the demo", run(stopDemo)),
            ),
          ]
        : html("div", { class: "buttons" }, button("Start the demo", run(startDemo))),
    );
  show();
  return card("Demo stream", null, body);
}

/** @type {Page} */
export async function sendPage({ parameters }) {
  const { suggestions } = await streamChoices();
  const stream = html("input", {
    value: parameters.get("stream"),
    placeholder: "clicks",
    list: suggestions.id,
    autocomplete: "off",
  });
  const source = html("input", { placeholder: "default" });
  const destination = () => ({ stream: stream.value.trim() || stream.placeholder, source: source.value.trim() });
  const paste = pastePanel(destination);
  const sending = tabs({ Paste: paste.element, Upload: uploadPanel(destination) });
  sending.prepend(
    html(
      "div",
      { class: "fields" },
      field("Stream", stream, "A new name makes a new stream."),
      field("Source", source, "Each source has a watermark of its own."),
      suggestions,
    ),
  );
  sending.oninput = paste.showCommand;
  return [
    pageHeading("Send events", "A batch is on disk, and its results are readable, by the time it is answered."),
    html("div", { class: "columns uneven" }, sending, demoCard()),
  ];
}
