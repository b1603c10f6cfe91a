// Draws the event-time timeline: time runs to the right, and the watermark cuts through every row.
//
//               closed    | allowed lateness |  open
//   Windows     [ closed ][ fired           ][ next to fire ]
//   source a    =============================o- - delay - -|
//   source b    ====================================o- - - -|
//   Too late      x   x
import { html, svg } from "../app/dom.js";
import { clock, count, date, duration, parseTime, plural, shorten, tickText, timeTicks } from "../app/format.js";
import { note } from "../app/parts.js";

/** @typedef {import("./timeline_model.js").Timeline} Timeline */
/** @typedef {{left: number, right: number, x: (time: number) => number}} Scale `x` stays between the two edges */

const FLAG_HEIGHT = 22;
const ROWS_TOP = 54;
const ROW_HEIGHT = 32;
const TICK_ROOM = 64;
const ruler = /** @type {CanvasRenderingContext2D} */ (html("canvas").getContext("2d"));
ruler.font = `bold 12px ${getComputedStyle(document.body).fontFamily}`;
/** @param {string} text */
const widthOf = (text) => ruler.measureText(text).width;

/** @param {number} x @param {number} y @param {string} kind @param {string} text */
const label = (x, y, kind, text) => svg("text", { x, y, class: kind }, text);
/** @param {number} x1 @param {number} y1 @param {number} x2 @param {number} y2 @param {string} kind */
const line = (x1, y1, x2, y2, kind) => svg("line", { x1, y1, x2, y2, class: kind });
/** The first of the texts that has room. @param {number} width @param {string[]} texts */
const fitting = (width, ...texts) => texts.find((text) => widthOf(text) + 6 <= width) ?? "";
/** @param {Scale} scale @param {number} y @param {string} kind @param {string} name */
const rowName = ({ left }, y, kind, name) =>
  svg(
    "text",
    { x: 0, y, class: `row-name ${kind}` },
    shorten(name, Math.floor((name.length * (left - 4)) / widthOf(name))),
    svg("title", {}, name),
  );

/** What becomes of an event, by where its time falls. @param {Timeline} timeline @param {Scale} scale @param {number} bottom */
function zones({ watermark, closedThrough, allowance, perKey }, { left, right, x }, bottom) {
  const zone = (
    /** @type {number} */ from,
    /** @type {number} */ to,
    /** @type {string} */ kind,
    /** @type {string[]} */ texts,
  ) => [
    svg("rect", {
      x: from,
      y: FLAG_HEIGHT + 4,
      width: Math.max(to - from, 0),
      height: bottom - FLAG_HEIGHT - 4,
      class: `zone ${kind}`,
    }),
    label((from + to) / 2, FLAG_HEIGHT + 18, `middle zone-name ${kind}`, fitting(to - from, ...texts)),
  ];
  if (Number.isNaN(watermark))
    return zone(left, right, "open", ["No watermark yet, so nothing can fire", "No watermark yet"]);
  if (perKey)
    return zone(left, right, "closed", [
      "Each key has a watermark of its own, which fires its windows",
      "A watermark for each key",
    ]);
  const length = duration(allowance);
  const between = allowance
    ? [`Allowed lateness: ${length}`, `Lateness ${length}`, length]
    : ["Waiting for matches", "Matching"];
  return [
    zone(left, x(closedThrough), "closed", ["Windows that end here are closed", "Closed"]),
    closedThrough < watermark && zone(x(closedThrough), x(watermark), "fired", between),
    zone(x(watermark), right, "open", ["Events here are on time", "On time"]),
  ];
}

/** With its date, unless that is the one in the legend. @param {number} time @param {number} anchor */
const timeText = (time, anchor) => (date(time) === date(anchor) ? clock(time) : `${date(time)} ${clock(time)}`);

/** @param {number} end @param {number} anchor */
const firingWords = (end, anchor) =>
  date(end) === date(anchor) ? [`fires at ${clock(end)}`] : [`fires at ${timeText(end, anchor)}`, `fires ${date(end)}`];

/** @param {Timeline} timeline @param {Scale} scale @param {number} laneHeight */
function windowBars({ spans, nextEnd, anchor }, { x }, laneHeight) {
  return spans.map(({ start, end, key, state, corrected, lane }) => {
    const width = Math.max(x(end) - x(start) - 2, 2);
    const y = ROWS_TOP + lane * laneHeight;
    const isNext = end === nextEnd;
    const words = {
      open: isNext ? [...firingWords(end, anchor), "next"] : ["open"],
      fired: corrected ? ["fired, corrected", "fired"] : ["fired, may change", "fired"],
      closed: corrected ? ["closed, corrected", "closed"] : ["closed"],
    }[state];
    if (key) words.unshift(`${key}: ${words[0]}`);
    return svg(
      "g",
      { class: `window ${state}${isNext ? " next" : ""}` },
      svg("title", {}, `${timeText(start, anchor)} – ${timeText(end, anchor)}: ${words[0]}`),
      svg("rect", { x: x(start) + 1, y, width, height: laneHeight - 3, rx: 4 }),
      label(x(start) + 1 + width / 2, y + (laneHeight - 3) / 2, "middle", fitting(width, ...words)),
    );
  });
}

/** @param {import("./timeline_model.js").Track} track @param {Timeline} timeline @param {Scale} scale @param {number} y */
function sourceTrack({ name, watermark, role }, timeline, scale, y) {
  const { left, right, x } = scale;
  const lead = watermark - timeline.watermark;
  const words = {
    slowest: timeline.tracks.length > 1 ? ["slowest: holds the watermark", "slowest"] : ["sets the watermark"],
    holding: ["holding until its backfill ends", "holding"],
    silent: ["awaited: has sent no time yet", "awaited"],
    idle: ["idle: not waited for", "idle"],
    ahead: lead > 0 ? [`${duration(lead)} ahead`, `+${duration(lead)}`] : [],
  }[role];
  const group = (/** @type {Child[]} */ ...marks) =>
    svg("g", { class: `source ${role}` }, rowName(scale, y, "", name), marks);
  if (Number.isNaN(watermark)) return group(label(left + 8, y, "remark", fitting(right - left, ...words)));

  const at = x(watermark);
  const newest = x(watermark + timeline.delay);
  const fitsRight = fitting(right - newest - 10, ...words);
  return group(
    svg("title", {}, `The watermark of ${name} is ${date(watermark)} ${clock(watermark)}`),
    line(left, y, at, y, "progress"),
    newest > at && [line(at, y, newest, y, "delay"), line(newest, y - 4, newest, y + 4, "newest")],
    svg("circle", { cx: at, cy: y, r: 5 }),
    fitsRight
      ? label(newest + 10, y, "remark", fitsRight)
      : label(at - 10, y - 11, "remark end", fitting(at - left, ...words)),
  );
}

/** @param {LateEntry[]} late @param {Timeline} timeline @param {Scale} scale @param {number} y */
function lateMarks(late, { from }, scale, y) {
  const earlier = late.filter(({ time }) => parseTime(time) < from).length;
  const remark = late.length === 0 ? "none" : earlier > 0 ? `← ${count(earlier)} earlier` : "";
  const mark = (/** @type {LateEntry} */ entry) => {
    const time = parseTime(entry.time);
    const behind = duration(parseTime(entry.watermark) - time);
    const title = svg(
      "title",
      {},
      `${clock(time)} from ${entry.source}: ${behind} behind the watermark when it arrived`,
    );
    return time >= from && svg("circle", { cx: scale.x(time), cy: y - 5, r: 3.5, class: "late" }, title);
  };
  return svg(
    "g",
    {},
    rowName(scale, y, "", "Too late"),
    label(scale.left + 8, late.length ? y + 9 : y, "remark", remark),
    late.map(mark),
  );
}

/** @param {Timeline} timeline @param {Scale} scale @param {number} bottom */
function watermarkFlag({ watermark, perKey }, { right, x }, bottom) {
  if (Number.isNaN(watermark)) return null;
  const text = `${perKey ? "Highest watermark" : "Watermark"} ${clock(watermark)}`;
  const half = widthOf(text) / 2 + 10;
  const middle = Math.min(x(watermark), right - half);
  return svg(
    "g",
    { class: "watermark" },
    line(x(watermark), FLAG_HEIGHT, x(watermark), bottom, ""),
    svg("rect", { x: middle - half, y: 0, width: 2 * half, height: FLAG_HEIGHT, rx: FLAG_HEIGHT / 2 }),
    label(middle, FLAG_HEIGHT / 2, "middle", text),
  );
}

/** @param {Timeline} timeline @param {Scale} scale @param {number} y */
function timeAxis({ from, to }, { left, right, x }, y) {
  const spaced = (/** @type {number} */ room) => timeTicks(from, to, (right - left) / room);
  // Dates and milliseconds need more room than whole seconds.
  const widest = Math.max(0, ...spaced(TICK_ROOM).map((time) => widthOf(tickText(time))));
  const ticks = spaced(Math.max(widest + 4, TICK_ROOM)).filter((time) => x(time) < right - widest / 2);
  return svg(
    "g",
    { class: "axis" },
    line(left, y, right, y, ""),
    ticks.map((time) => [line(x(time), y, x(time), y + 4, ""), label(x(time), y + 15, "middle", tickText(time))]),
  );
}

/** @param {Timeline} timeline */
function legend({ tracks, delay, late, hiddenSpans, hiddenSources, isPartial, anchor }) {
  const item = (/** @type {string} */ kind, /** @type {string} */ text) =>
    html("li", {}, html("span", { class: `swatch ${kind}` }), text);
  return [
    html(
      "ul",
      { class: "legend" },
      tracks.length > 0 && item("mark", "A source’s watermark"),
      tracks.length > 0 && delay > 0 && item("delay", `Its ${duration(delay)} delay, up to its newest event`),
      late && item("late", "An event that came after its window closed"),
    ),
    note(
      `A window fires when the watermark passes its end. Times are UTC, on ${date(anchor)}.`,
      isPartial && " So many windows are open that these are a sample.",
      hiddenSpans > 0 && ` Not drawn: ${plural(hiddenSpans, "overlapping window")}.`,
      hiddenSources > 0 && ` Not drawn: ${plural(hiddenSources, "faster or idle source")}.`,
    ),
  ];
}

/** @param {Timeline} timeline @param {number} width in pixels, so that text keeps its size */
export function drawTimeline(timeline, width) {
  const { from, to, spans, tracks, late } = timeline;
  const ownName = widthOf("Windows");
  const widestName = Math.max(ownName, ...tracks.map(({ name }) => widthOf(name)));
  const left = Math.max(Math.min(widestName + 20, width / 5), ownName + 6);
  /** @type {Scale} */
  const scale = {
    left,
    right: width,
    x: (time) => left + Math.min(Math.max((time - from) / (to - from), 0), 1) * (width - left),
  };
  const lanes = Math.max(0, ...spans.map((span) => span.lane)) + 1;
  const laneHeight = lanes > 2 ? 20 : ROW_HEIGHT;
  const tracksTop = ROWS_TOP + lanes * laneHeight + 6;
  const rowMiddle = (/** @type {number} */ row) => tracksTop + (row + 0.5) * ROW_HEIGHT;
  const bottom = tracksTop + (tracks.length + (late ? 1 : 0)) * ROW_HEIGHT + 4;
  const picture = svg(
    "svg",
    {
      class: "timeline",
      viewBox: `0 0 ${width} ${bottom + 24}`,
      role: "img",
      "aria-label": "Windows, watermarks and late events along event time",
    },
    svg("g", {}, zones(timeline, scale, bottom)),
    timeAxis(timeline, scale, bottom),
    svg("g", {}, watermarkFlag(timeline, scale, bottom)),
    svg(
      "g",
      {},
      rowName(scale, ROWS_TOP + (laneHeight - 3) / 2, "", "Windows"),
      windowBars(timeline, scale, laneHeight),
    ),
    svg(
      "g",
      {},
      tracks.map((track, row) => sourceTrack(track, timeline, scale, rowMiddle(row))),
    ),
    late && lateMarks(late, timeline, scale, rowMiddle(tracks.length)),
  );
  return [picture, legend(timeline)];
}
