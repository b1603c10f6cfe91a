// The demo: a few queries, and three sources of clicks that this tab sends for as long as it is open.
import { ApiError, batchRequest, call, find, get, messageOf, queryPath, streamPath } from "../app/api.js";
import { fill, html } from "../app/dom.js";
import { MINUTE, SECOND } from "../app/format.js";
import { sleep } from "../app/live.js";
import { button, emptyState, toast } from "../app/parts.js";
import { makeClicks } from "./clicks.js";

const STREAM = "demo:clicks";
const HISTORY = 6 * MINUTE;
const CLICKS_PER_SECOND = 20;
/** How far behind the clock each source runs. */
const SOURCE_LAGS = { web: 0, api: 2 * SECOND, mobile: 5 * SECOND };
const STALLING_SOURCE = "mobile";
const COMMON = { stream: STREAM, time: { field: "ts" }, watermark: { delay: "3s", idle_timeout: "30s" } };
const QUERIES = [
  {
    name: "demo-views",
    allowed_lateness: "10s",
    key_by: ["page"],
    window: { type: "tumbling", size: "10s" },
    aggregates: { views: "count(*)", users: "count_distinct(user)" },
  },
  {
    name: "demo-latency",
    window: { type: "sliding", size: "20s", slide: "5s" },
    aggregates: { p95: "percentile(latency_ms, 0.95)", median: "median(latency_ms)" },
  },
  {
    name: "demo-sessions",
    key_by: ["user"],
    window: { type: "session", gap: "15s" },
    aggregates: { clicks: "count(*)", last_page: "last(page)" },
  },
  {
    name: "demo-errors",
    window: { type: "tumbling", size: "10s" },
    aggregates: { errors: "count(*) FILTER (WHERE status >= 500)" },
    having: "errors > 20",
    emit: "changes",
  },
];
export const DEMO_ADDRESS = `#/queries/${QUERIES[0].name}`;

/** @typedef {{disorder: number, stalled: boolean}} Settings `disorder` is in seconds */

let isSending = false;

/** Null unless the demo runs. They outlast a reload. @returns {Settings | null} */
export const demoSettings = () => JSON.parse(sessionStorage.getItem("demo") ?? "null");

/** @param {Settings | null} settings */
function keep(settings) {
  sessionStorage.setItem("demo", JSON.stringify(settings));
  dispatchEvent(new Event("toolschange"));
}

export const stopDemo = () => keep(null);

/** @param {Query} query */
export const readsRunningDemo = (query) => query.stream === STREAM && demoSettings() !== null;

/** @param {number} from @param {number} to @param {Settings} settings @param {boolean} hold */
async function sendClicks(from, to, { disorder, stalled }, hold = false) {
  for (const [source, lag] of Object.entries(SOURCE_LAGS)) {
    if (stalled && source === STALLING_SOURCE) continue;
    await call({
      ...batchRequest(STREAM, source, hold),
      json: makeClicks(from - lag, to - lag, CLICKS_PER_SECOND, disorder * SECOND),
    });
  }
}

export async function resumeDemo() {
  if (isSending) return;
  isSending = true;
  for (let sent = Date.now() - SECOND, settings; (settings = demoSettings()); await sleep(SECOND)) {
    const now = Date.now();
    // A browser wakes a hidden tab rarely. Without the hold, the first source to catch up would make the others late.
    const hasSlept = now - sent > 10 * SECOND;
    await sendClicks(Math.max(sent, now - HISTORY), now, settings, hasSlept).catch((error) => {
      if (error instanceof ApiError && error.passes) return;
      stopDemo();
      toast(`The demo has stopped. ${messageOf(error)}`);
    });
    sent = now;
  }
  isSending = false;
}

/** Queries that exist are left as the user has edited them. A new stream gets a past, so that charts start full. */
export async function startDemo() {
  const settings = { disorder: 40, stalled: false };
  const isNew = !(await find(streamPath(STREAM)))?.events;
  for (const query of QUERIES) {
    if (!(await find(queryPath(query.name))))
      await call({ method: "POST", path: "v1/queries", json: { ...COMMON, ...query } });
  }
  if (isNew) {
    const recent = Date.now() - 20 * SECOND;
    const start = Math.floor((recent - HISTORY) / MINUTE) * MINUTE + SOURCE_LAGS.mobile;
    await sendClicks(start, recent, { ...settings, disorder: 0 }, true);
    for (let time = recent; time < Date.now() - 2 * SECOND; time += 2 * SECOND)
      await sendClicks(time, time + 2 * SECOND, settings);
  }
  keep(settings);
  resumeDemo();
}

export function demoControls() {
  const { disorder, stalled } = /** @type {Settings} */ (demoSettings());
  const slider = html("input", { type: "range", min: 0, max: 90, step: 5, value: disorder });
  const stall = html("input", { type: "checkbox", checked: stalled });
  const amount = html("span", { class: "amount" }, `${disorder}s`);
  const oninput = () => {
    fill(amount, `${slider.value}s`);
    if (demoSettings()) keep({ disorder: slider.valueAsNumber, stalled: stall.checked });
  };
  return html(
    "div",
    { class: "demo-controls", oninput },
    html("label", { title: "How far behind a straggler may be" }, "Demo disorder", slider, amount),
    html("label", {}, stall, `Stall ${STALLING_SOURCE}`),
  );
}

/** Any site can link here, so a server that is in real use is changed only by a click. @type {Page} */
export async function demoPage() {
  const start = async () => {
    await startDemo();
    location.replace(DEMO_ADDRESS);
  };
  /** @type {{streams: Stream[]}} */
  const { streams } = await get("v1/streams?limit=2");
  if (streams.every(({ name }) => name === STREAM)) return start().then(() => null);
  const starter = button("Start the demo", () => start().catch((error) => toast(messageOf(error))), {
    class: "primary",
  });
  return emptyState(
    "This server is in use",
    `The demo adds the stream ${STREAM} and ${QUERIES.length} queries to it.`,
    starter,
  );
}
