// The tables of a query's results, late events and open windows.
import { count, duration, keyText, moment, parseTime, valueText } from "../app/format.js";
import { badge, emptyState, linkButton, note } from "../app/parts.js";
import { windowColumns } from "../app/table.js";
import { streamsOf } from "./summary.js";

/** @param {Result} result */
function timing({ timing, final, passing, replaces }) {
  if (passing !== undefined) return passing ? badge("Started", "bad") : badge("Stopped", "good");
  if (timing === "late") return badge(replaces ? "Corrected" : "Late", "warn");
  return timing === "early" ? badge("Early") : badge(final ? "Final" : "On time", final ? "" : "good");
}

/** @param {Result[]} results @returns {Column<Result>[]} */
export const resultColumns = (results) => [
  ...windowColumns(results),
  { title: "Timing", kind: "number", cell: timing },
];

const KEY_ORDER = new Intl.Collator("en", { numeric: true });

/** Within a window rows go by rank or key, so that a correction lands where its result stood. @param {Result[]} results */
export function newestFirst(results) {
  if (!results[0]?.window) return results.toReversed();
  return results
    .map((result) => ({
      result,
      end: parseTime(result.window?.end),
      rank: result.values?.rank,
      key: keyText(result.key),
    }))
    .sort((left, right) => right.end - left.end || left.rank - right.rank || KEY_ORDER.compare(left.key, right.key))
    .map(({ result }) => result);
}

/** @param {Query} query */
export function noResults(query) {
  if (query.status.events > 0)
    return emptyState("No results yet", "The query has had events. What it is waiting for is shown above.");
  const [stream] = streamsOf(query);
  return emptyState(
    "No events yet",
    `Results appear here once the stream “${stream}” has events.`,
    linkButton("Send events", `#/send?stream=${stream}`, "primary"),
  );
}

/** @param {LateEntry} entry */
function cause({ reason, detail, time, watermark }) {
  if (reason !== "late") return [badge(reason === "future" ? "In the future" : "Invalid", "warn"), note(detail)];
  const behind = parseTime(watermark) - parseTime(time);
  return [badge("Late", "bad"), behind >= 0 && ` ${duration(behind)} behind`];
}

/** @type {Column<LateEntry>[]} */
export const LATE_COLUMNS = [
  { title: "Event time (UTC)", kind: "time title", cell: (entry) => moment(entry.time) },
  { title: "Why", cell: cause },
  { title: "Source", cell: (entry) => entry.source },
  { title: "Event", kind: "code whole", cell: (entry) => valueText(entry.event) },
];

/** Says so when a table holds only a part. @param {string} which @param {number} shown @param {number} total */
export const portion = (which, shown, total) =>
  shown < total ? `Showing the ${which} ${count(shown)} of ${count(total)}.` : "";
