// One query, live. Each second it reads the status and the ends of the two feeds, whatever their length.
import { curlCommand, get, queryPath } from "../app/api.js";
import { html, patch } from "../app/dom.js";
import { bytes, compact, count, moment, plural } from "../app/format.js";
import { keepFresh, Rate } from "../app/live.js";
import {
  card,
  commaList,
  copyable,
  emptyState,
  figures,
  note,
  notice,
  pageHeading,
  streamLink,
  tabs,
} from "../app/parts.js";
import { PagedTable, windowColumns } from "../app/table.js";
import { demoControls, readsRunningDemo } from "../send/demo.js";
import { downloadButton, queryActions } from "./actions.js";
import { latenessAdvice, waitingFor } from "./advice.js";
import { ResultChart } from "./chart.js";
import { definitionOf, definitionText, lag, lateShare, shapeWords, stateBadge, streamsOf, waitsForTime } from "./summary.js";
import { LATE_COLUMNS, newestFirst, noResults, portion, resultColumns } from "./tables.js";
import { FeedTail, standing } from "./tail.js";
import { drawTimeline } from "./timeline.js";
import { timelineOf } from "./timeline_model.js";
import { Webhooks } from "./webhooks.js";

const KEPT_RESULTS = 5000;
const KEPT_LATE = 200;
const LISTED_WINDOWS = 1000;

/** @param {QueryStatus} status */
const lateEntries = ({ late, future, invalid }) => late + future + invalid;

/** @param {Query} query */
const subtitle = (query) => [
  stateBadge(query.status),
  ` ${shapeWords(query)}, from `,
  commaList(streamsOf(query).map(streamLink)),
  query.into && [" into ", streamLink(query.into)],
  query.owner && `, on the node ${query.owner}`,
];

/** @param {Query} query */
function watermarkWords(query) {
  if (!waitsForTime(query)) return "needs no watermark";
  return query.status.watermark ? `at ${moment(query.status.watermark)}` : "no watermark yet";
}

/** @param {Query} query @param {number | null} rate @param {Webhook[]} webhooks */
function facts(query, rate, webhooks) {
  const { status } = query;
  const failing = webhooks.filter((hook) => hook.last_error);
  return [
    status.reason && notice("bad", status.reason),
    status.warnings.map((warning) => notice("warn", warning)),

    failing.length > 0 && notice("bad", `The webhook to ${failing[0].url} is failing: ${failing[0].last_error}`),
    figures([
      ["Events", count(status.events), `${rate === null ? "–" : compact(rate)} per second`],
      ["Results", count(status.results), plural(webhooks.length, "webhook")],
      ["Watermark lag", lag(query), watermarkWords(query)],
      ["Late", lateShare(status), plural(status.late, "event")],
      ["Open windows", count(status.open_windows), `${bytes(status.state_bytes)} of state`],
    ]),
  ];
}

/** A table under a line that says how much of the whole it holds. @template Row */
class Panel {
  /** @type {PagedTable<Row>} */
  table = new PagedTable(10);
  caption = note();

  /** @param {Child} tools */
  constructor(tools) {
    this.element = html("div", {}, html("div", { class: "toolbar" }, this.caption, tools), this.table.element);
  }
}

class QueryView {
  #subtitle = html("span");
  #facts = html("div", { class: "stack" });
  #picture = html("div", { class: "picture" });
  #answer = html("div", { class: "answer" });
  #advice = html("div", { class: "aside" });
  #definition = html("div", { class: "stack" });
  #rate = new Rate();
  /** @type {Parameters<typeof timelineOf>[1]} */
  #seen = { windows: [], results: [], late: [], isPartial: false };
  /** Changes when the query is replaced, or deleted and made again. */
  #identity = "";

  /** @param {Query} query @param {AbortSignal} signal */
  constructor(query, signal) {
    const { name } = query;
    this.query = query;
    /** @type {FeedTail<Result>} */
    this.resultTail = new FeedTail(name, "results", KEPT_RESULTS);
    /** @type {FeedTail<LateEntry>} */
    this.lateTail = new FeedTail(name, "late", KEPT_LATE);
    /** @type {Panel<Result>} */
    this.results = new Panel(downloadButton(name, "results"));
    /** @type {Panel<LateEntry>} */
    this.late = new Panel(downloadButton(name, "late"));
    /** @type {Panel<OpenWindow>} */
    this.open = new Panel(null);
    this.chart = new ResultChart(signal);
    this.webhooks = new Webhooks(name, () => this.live.now());
    this.live = keepFresh(signal, () => this.#load(signal));
    const resizes = new ResizeObserver(() => requestAnimationFrame(() => this.#drawTimeline()));
    resizes.observe(this.#picture);
    signal.addEventListener("abort", () => resizes.disconnect());
  }

  layout() {
    const { query, chart } = this;
    return [
      pageHeading(query.name, this.#subtitle, queryActions(query.name, this.live.now)),
      this.#facts,
      card(
        "Event time",
        readsRunningDemo(query) && demoControls(),
        html("div", { class: "split" }, this.#picture, this.#answer, this.#advice),
      ),
      html("div", { class: "charted" }, card("Chart", chart.picker, chart.element)),
      tabs({
        Results: this.results.element,
        "Late events": this.late.element,
        "Open windows": this.open.element,
        Webhooks: this.webhooks.element,
        Definition: this.#definition,
      }),
    ];
  }

  /** @param {AbortSignal} signal */
  async #load(signal) {
    const path = queryPath(this.query.name);
    const [query, { windows }, webhooks] = await Promise.all([
      get(path),
      get(`${path}/windows?limit=${LISTED_WINDOWS}`),
      this.webhooks.load(),
    ]);
    const identity = query.generation + JSON.stringify(definitionOf(query));
    if (identity !== this.#identity) for (const tail of [this.lateTail, this.resultTail]) tail.forget();
    await this.lateTail.advance();
    const grew = await this.resultTail.advance();
    if (signal.aborted) return;
    this.query = query;
    if (grew || identity !== this.#identity) {
      this.#identity = identity;
      this.#seen.results = newestFirst(standing(this.resultTail.entries, query.generation));
      this.chart.show(this.#seen.results, query);
    }
    const lateOfThisGeneration = this.lateTail.entries.toReversed().slice(0, lateEntries(query.status));
    Object.assign(this.#seen, { windows, late: lateOfThisGeneration, isPartial: windows.length === LISTED_WINDOWS });
    patch(this.#subtitle, subtitle(query));
    patch(this.#facts, facts(query, this.#rate.measure(query.status.events), webhooks));
    patch(this.#answer, waitingFor(query));
    patch(this.#advice, latenessAdvice(query));
    this.#drawTimeline();
    this.#showTables();
  }

  #drawTimeline() {
    const width = this.#picture.clientWidth;
    if (width === 0) return;
    const { status } = this.query;
    const usesTime = waitsForTime(this.query);
    const timeline = usesTime && timelineOf(this.query, this.#seen);
    if (timeline) patch(this.#picture, drawTimeline(timeline, width));
    else if (!usesTime)
      patch(
        this.#picture,
        emptyState("This query does not wait for time", "It has no watermark, and no event is ever late for it."),
      );
    else
      patch(
        this.#picture,
        emptyState(
          status.events ? "No usable time yet" : "Time starts with the first event",
          "Windows, watermarks and late events are drawn here, along the events’ own time.",
        ),
      );
  }

  #showTables() {
    const { query, results, late, open } = this;
    const { status } = query;
    const seen = this.#seen;

    patch(
      results.caption,
      "A correction takes the place of the result that it supersedes. ",
      portion("newest", this.resultTail.entries.length, status.results),
    );
    results.table.show(resultColumns(seen.results), seen.results, () => noResults(query));
    patch(
      late.caption,
      "Events that no window took, as they were sent. ",
      portion("newest", seen.late.length, lateEntries(status)),
    );
    late.table.show(LATE_COLUMNS, seen.late, () =>
      emptyState("Nothing has been late", "An event that misses its window, or has no usable time, is kept here."),
    );
    patch(
      open.caption,
      "Their values so far. ",
      seen.isPartial && portion("first", LISTED_WINDOWS, status.open_windows),
    );
    open.table.show(windowColumns(seen.windows), seen.windows, () =>
      emptyState("No window is open", "A window opens with its first event."),
    );
    patch(
      this.#definition,
      copyable(definitionText(definitionOf(query))),
      note("To follow its results from a terminal:"),
      copyable(
        curlCommand({
          path: `${queryPath(query.name)}/results?after=latest`,
          headers: { Accept: "text/event-stream" },
        }),
      ),
    );
  }
}

/** @type {Page} */
export async function queryPage({ name, signal }) {
  const view = new QueryView(await get(queryPath(name)), signal);
  await view.live.first;
  return view.layout();
}
