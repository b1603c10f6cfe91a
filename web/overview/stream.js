// One stream: who writes it, who reads it, and its newest events.
import { offer } from "../app/action.js";
import { get, streamPath } from "../app/api.js";
import { html, patch } from "../app/dom.js";
import { ago, bytes, compact, count, plural } from "../app/format.js";
import { keepFresh, Rate } from "../app/live.js";
import {
  button,
  card,
  commaList,
  emptyState,
  figures,
  linkButton,
  notice,
  pageHeading,
  queryLink,
} from "../app/parts.js";
import { memberColumns, PagedTable } from "../app/table.js";

const NEWEST_EVENTS = 50;
const MOST_READERS = 8;

/** @type {Column<Stream["sources"][0]>[]} */
const SOURCE_COLUMNS = [
  { title: "Source", cell: (source) => source.name },
  { title: "Events", kind: "number", cell: (source) => count(source.events) },
  { title: "Batches", kind: "number", cell: (source) => count(source.batches) },
  { title: "Last batch", kind: "number", cell: (source) => ago(source.last_arrival) },
];

/** @param {Stream} stream */
function readers({ queries, owner }) {
  const others = queries.length - MOST_READERS;
  return [
    owner ? `Stream on the node ${owner}, read by ` : "Stream, read by ",
    queries.length === 0 ? "no query yet" : commaList(queries.slice(0, MOST_READERS).map(queryLink)),
    others > 0 && ` and ${count(others)} more`,
  ];
}

/** @param {string} name */
function offerDeletion(name) {
  offer({
    title: `Delete ${name}`,
    text: "The events that this stream has kept are deleted for good. No query may be reading it.",
    verb: "Delete",
    destroys: true,
    request: () => ({ method: "DELETE", path: streamPath(name) }),
    done: () => {
      location.hash = "#/";
      return `Deleted ${name}.`;
    },
  });
}

/** @type {Page} */
export async function streamPage({ name, signal }) {
  await get(streamPath(name));
  const subtitle = html("span");
  const facts = html("div", { class: "stack" });
  const rate = new Rate();
  /** @type {PagedTable<Stream["sources"][0]>} */
  const sources = new PagedTable();
  /** @type {PagedTable<Members>} */
  const newest = new PagedTable(10);
  let batchesShown = -1;

  await keepFresh(signal, async () => {
    /** @type {Stream} */
    const stream = await get(streamPath(name));
    const perSecond = rate.measure(stream.events);
    patch(subtitle, readers(stream));
    patch(
      facts,
      figures([
        ["Events", count(stream.events), `in ${plural(stream.batches, "batch", "batches")}`],
        ["Events per second", perSecond === null ? "–" : compact(perSecond), `last batch ${ago(stream.last_arrival)}`],
        ["Kept", bytes(stream.kept_bytes), `up to ${stream.retention.size}, for ${stream.retention.age}`],
        ["Refused batches", count(stream.refused), "since the server started"],
      ]),
      stream.last_refusal && notice("warn", `The last refusal: ${stream.last_refusal}`),
    );
    sources.show(SOURCE_COLUMNS, stream.sources, () =>
      emptyState("No sources yet", "Each sender that names itself with ?source= gets a watermark of its own."),
    );
    if (batchesShown === stream.batches) return;
    /** @type {Members[]} */
    const events = (await get(`${streamPath(name)}/events?limit=${NEWEST_EVENTS}`)).events.reverse();
    newest.show(
      memberColumns(events, (event) => event),
      events,
      () => emptyState("No events are kept", "The newest appear here as they arrive."),
    );
    batchesShown = stream.batches;
  }).first;

  return [
    pageHeading(
      name,
      subtitle,
      linkButton("Query this stream", `#/new?stream=${name}`, "primary"),
      linkButton("Send events", `#/send?stream=${name}`),
      button("Delete", () => offerDeletion(name)),
    ),
    facts,
    card("Newest events", null, newest.element),
    card("Sources", null, sources.element),
  ];
}
