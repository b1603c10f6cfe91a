// The overview: what needs attention, then the queries and the streams.
import { get } from "../app/api.js";
import { html, patch } from "../app/dom.js";
import { ago, bytes, count, plural } from "../app/format.js";
import { keepFresh } from "../app/live.js";
import { badge, card, emptyState, linkButton, notice, pageHeading, queryLink, streamLink } from "../app/parts.js";
import { lag, lateShare, stateBadge, summary } from "../query/summary.js";
import { Listing } from "./listing.js";
import { welcome } from "./welcome.js";

const MOST_FAILURES = 5;

/** @param {Column<Query>} rate @returns {Column<Query>[]} */
const queryColumns = (rate) => [
  {
    title: "Query",
    kind: "title",
    cell: (query) => [queryLink(query.name), html("div", { class: "note" }, summary(query))],
  },
  {
    title: "State",
    cell: ({ status }) => [
      stateBadge(status),
      status.warnings.length > 0 && badge(plural(status.warnings.length, "warning"), "warn"),
    ],
  },
  rate,
  { title: "Watermark lag", kind: "number", cell: lag },
  { title: "Late", kind: "number", cell: ({ status }) => lateShare(status) },
  { title: "Results", kind: "number optional", cell: ({ status }) => count(status.results) },
  { title: "Open windows", kind: "number optional", cell: ({ status }) => count(status.open_windows) },
];

/** @param {Column<Stream>} rate @returns {Column<Stream>[]} */
const streamColumns = (rate) => [
  {
    title: "Stream",
    kind: "title",
    cell: (stream) => [
      streamLink(stream.name),
      stream.refused > 0 && badge(`${count(stream.refused)} refused`, "warn"),
    ],
  },
  rate,
  { title: "Events", kind: "number", cell: (stream) => count(stream.events) },
  { title: "Last batch", kind: "number", cell: (stream) => ago(stream.last_arrival) },
  { title: "Sources", kind: "number optional", cell: (stream) => count(stream.sources.length) },
  { title: "Queries", kind: "number optional", cell: (stream) => count(stream.queries.length) },
  { title: "Kept", kind: "number optional", cell: (stream) => bytes(stream.kept_bytes) },
];

const noQueries = () =>
  emptyState(
    "No queries yet",
    "A new query starts with the events that its stream has kept.",
    linkButton("Build a query", "#/new", "primary"),
  );
const noStreams = () =>
  emptyState("No streams yet", "A stream comes into being with its first events.", linkButton("Send events", "#/send"));

async function loadAlerts() {
  /** @type {[{status: string}, {webhooks: Webhook[]}]} */
  const [health, { webhooks }] = await Promise.all([
    get("healthz"),
    get(`v1/webhooks?failing=true&limit=${MOST_FAILURES + 1}`),
  ]);
  const failure = (/** @type {Webhook} */ hook) =>
    notice(
      "bad",
      "A webhook of ",
      queryLink(hook.query),
      ` to ${hook.url} is failing, with ${count(hook.pending)} pending: ${hook.last_error}`,
    );
  return [
    health.status === "disk_full" &&
      notice("bad", "The disk is full, so new events are refused. They are taken again once there is room."),
    webhooks.slice(0, MOST_FAILURES).map(failure),
    webhooks.length > MOST_FAILURES && notice("bad", "More are failing. GET /v1/webhooks?failing=true lists them all."),
  ];
}

/** @type {Page} */
export async function overviewPage({ signal }) {
  const refresh = () => void live.now();
  /** @type {Listing<Query>} */
  const queries = new Listing(
    { member: "queries", columns: queryColumns, events: (query) => query.status.events, empty: noQueries },
    refresh,
  );
  /** @type {Listing<Stream>} */
  const streams = new Listing(
    { member: "streams", columns: streamColumns, events: (stream) => stream.events, empty: noStreams },
    refresh,
  );
  const alerts = html("div", { class: "stack" });
  const greeting = html("div", { hidden: true }, welcome());
  const lists = html(
    "div",
    { class: "stack" },
    pageHeading(
      "Overview",
      "Every query and stream on this server, as it is now.",
      linkButton("New query", "#/new", "primary"),
    ),
    alerts,
    card("Queries", queries.search, queries.element),
    card("Streams", streams.search, streams.element),
  );
  const live = keepFresh(signal, async () => {
    const [lacksQueries, lacksStreams, notices] = await Promise.all([queries.load(), streams.load(), loadAlerts()]);
    patch(alerts, notices);
    lists.hidden = lacksQueries && lacksStreams;
    greeting.hidden = !lists.hidden;
  });
  await live.first;
  return [greeting, lists];
}
