// What the event-time timeline shows, worked out from a query's replies. A time that is not known is NaN.
import { keyText, parseDuration, parseTime, SECOND } from "../app/format.js";
import { streamsOf } from "./summary.js";

const MOST_LANES = 6;
const MOST_WINDOWS = 200;
const MOST_SOURCES = 6;

/**
 * @typedef {object} Span The windows of all keys that share a start and an end.
 * @property {number} start
 * @property {number} end
 * @property {"open" | "fired" | "closed"} state
 * @property {boolean} corrected
 * @property {string} key of a session, whose times are its own
 * @property {number} lane
 *
 * @typedef {{name: string, watermark: number, role: "slowest" | "holding" | "idle" | "silent" | "ahead"}} Track
 * @typedef {NonNullable<ReturnType<typeof timelineOf>>} Timeline
 */

/** @param {Query} query */
const hasKeyWatermarks = (query) => query.watermark?.scope === "key";

/** @param {Query} query @param {OpenWindow | Result} entry @param {number} end @returns {Span["state"]} */
function stateOf(query, entry, end) {
  if (hasKeyWatermarks(query)) return "seq" in entry ? "closed" : "open";
  const closedThrough = parseTime(query.status.closed_through);
  return end <= closedThrough
    ? "closed"
    : end <= closedThrough + parseDuration(query.allowed_lateness)
      ? "fired"
      : "open";
}

/** @param {Query} query @param {(OpenWindow | Result)[]} entries the first of a span decides its state */
function spansOf(query, entries) {
  /** @type {Map<string, Span>} */
  const spans = new Map();
  for (const entry of entries) {
    if (!entry.window) continue;
    const id = entry.window.start + entry.window.end;
    let span = spans.get(id);
    if (!span) {
      const [start, end] = [entry.window.start, entry.window.end].map(parseTime);
      const key = query.window?.type === "session" ? keyText(entry.key) : "";
      spans.set(id, (span = { start, end, key, state: stateOf(query, entry, end), corrected: false, lane: 0 }));
    }
    span.corrected ||= "timing" in entry && entry.timing === "late";
  }
  return [...spans.values()].filter(({ start, end }) => start < end);
}

/** Where there are too many, those nearest to the anchor win. @param {Span[]} spans @param {Members} window @param {number} anchor */
function placeInLanes(spans, window, anchor) {
  const slide = parseDuration(window.slide);
  const overlap = Math.ceil(parseDuration(window.size) / slide);
  /** @type {Span[][]} */
  const lanes = Array.from({ length: MOST_LANES }, () => []);
  const nearestFirst = spans.toSorted((left, right) => Math.abs(left.end - anchor) - Math.abs(right.end - anchor));
  for (const span of nearestFirst.slice(0, MOST_WINDOWS)) {
    const isFree = (/** @type {Span[]} */ lane) =>
      lane.every(({ start, end }) => end <= span.start || start >= span.end);
    // A sliding window keeps its lane as time moves on.
    span.lane = overlap <= MOST_LANES ? Math.abs(Math.floor(span.start / slide)) % overlap : lanes.findIndex(isFree);
    lanes[span.lane]?.push(span);
  }
  if (overlap <= MOST_LANES) return lanes.flat();
  const staircase = lanes.filter((lane) => lane.length > 0).sort(([left], [right]) => left.end - right.end);
  return staircase.flatMap((spans, lane) => spans.map((span) => ({ ...span, lane })));
}

/** The slowest few, in order of name. @param {Query} query @returns {Track[]} */
function tracksOf(query) {
  if (!query.watermark || hasKeyWatermarks(query)) return [];
  const rank = (/** @type {SourceStatus} */ source) =>
    source.watermark ? parseTime(source.watermark) : -Number.MAX_VALUE;
  const slowestFirst = query.status.sources.toSorted(
    (left, right) => Number(left.idle) - Number(right.idle) || rank(left) - rank(right),
  );
  return slowestFirst
    .slice(0, MOST_SOURCES)
    .map(({ name, stream, watermark, idle, holding }, place) => {
      /** @type {Track["role"]} */
      const role = holding ? "holding" : idle ? "idle" : !watermark ? "silent" : place === 0 ? "slowest" : "ahead";
      return { name: streamsOf(query).length > 1 ? `${stream}/${name}` : name, watermark: parseTime(watermark), role };
    })
    .sort((left, right) => left.name.localeCompare(right.name));
}

/**
 * Null while nothing has a place in time.
 * @param {Query} query @param {{windows: OpenWindow[], results: Result[], late: LateEntry[], isPartial: boolean}} seen
 *   `isPartial` when more windows are open than these
 */
export function timelineOf(query, { windows, results, late, isPartial }) {
  const window = query.window ?? {};
  const spans = spansOf(query, [...windows, ...results]);
  const tracks = tracksOf(query);
  const watermark = parseTime(query.status.watermark);
  const nextEnd = spans.reduce((least, { state, end }) => (state === "open" ? Math.min(least, end) : least), Infinity);
  const marks = tracks.map((track) => track.watermark).filter(Number.isFinite);
  const anchor = [watermark, nextEnd, ...marks].find(Number.isFinite);
  if (anchor === undefined) return null;

  const delay = query.watermark?.field ? 0 : parseDuration(query.watermark?.delay);
  const allowance = parseDuration(query.allowed_lateness);
  // Of windows that overlap a lot, only the ends are worth seeing.
  const stride = parseDuration(window.slide ?? window.step) || Infinity;
  const length = Math.min(parseDuration(window.size ?? window.gap) || 10 * SECOND, MOST_LANES * stride);
  // The scale holds still while time runs. It widens only so far for a source that is ahead.
  const reach = Math.max(2 * length, 1.25 * delay, allowance);
  const from = anchor - allowance - 1.25 * reach;
  const to = Math.min(Math.max(anchor + reach, ...marks.map((mark) => mark + delay + reach / 4)), anchor + 4 * reach);
  const inView = spans.filter(({ start, end }) => end > from && start < to);
  const placed = placeInLanes(inView, window, anchor);
  return {
    from,
    to,
    anchor,
    watermark,
    delay,
    allowance,
    isPartial,
    perKey: hasKeyWatermarks(query),
    nextEnd: isPartial || hasKeyWatermarks(query) ? NaN : nextEnd,
    closedThrough: query.status.closed_through ? parseTime(query.status.closed_through) : watermark,
    spans: placed,
    tracks,
    late: query.watermark ? late.filter(({ reason, time }) => reason === "late" && time) : null,
    hiddenSpans: inView.length - placed.length,
    hiddenSources: tracks.length && query.status.sources.length - tracks.length,
  };
}
