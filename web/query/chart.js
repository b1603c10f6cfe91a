// The chart of standing results: the largest keys over time, or side by side while there is only one window.
import { html, patch } from "../app/dom.js";
import { compact, count, interval, keyText, moment, parseTime, shorten, tickText, timeTicks } from "../app/format.js";
import { note } from "../app/parts.js";

const MOST_LINES = 6;
const MOST_BARS = 12;
const MOST_POINTS = 240;

/** @typedef {{label: string, id: string, points: {x: number, y: number}[], weight: number}} Series */

/** @param {string} name */
const color = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** The outputs that are numbers. @param {Result[]} results */
function measuresOf(results) {
  const numbers = results
    .slice(0, 50)
    .flatMap(({ values }) => Object.keys(values ?? {}).filter((name) => typeof values?.[name] === "number"));
  return [...new Set(numbers)];
}

/** Largest first. @param {Result[]} results @param {string} measure @param {boolean} byKeys @returns {Series[]} */
function seriesOf(results, measure, byKeys) {
  /** @type {Map<string, Series>} */
  const byKey = new Map();
  for (const { key, window, values, seq } of results) {
    const y = values?.[measure];
    if (typeof y !== "number") continue;
    const id = byKeys ? JSON.stringify(key) : "";
    const series = byKey.get(id) ?? {
      id,
      label: shorten((byKeys && keyText(key)) || measure, 32),
      points: [],
      weight: 0,
    };
    series.points.push({ x: window ? parseTime(window.end) : seq, y });
    series.weight += Math.abs(y);
    byKey.set(id, series);
  }
  return [...byKey.values()].sort((left, right) => right.weight - left.weight);
}

/** @param {Members} ticks */
const axis = (ticks) => ({
  grid: { color: color("line"), drawBorder: false, tickLength: 0 },
  ticks: { color: color("muted"), padding: 8, ...ticks },
});
const valueAxis = () => ({ ...axis({ maxTicksLimit: 6, callback: compact }), beginAtZero: true });

/** @param {Series[]} series @param {string} measure */
function bars(series, measure) {
  const data = series.map(({ points }) => points[0].y);
  return {
    type: "bar",
    data: {
      labels: series.map(({ label }) => label),
      datasets: [{ label: measure, data, backgroundColor: color("series-0"), borderRadius: 3, maxBarThickness: 28 }],
    },
    options: {
      indexAxis: "y",
      scales: { x: valueAxis(), y: { ...axis({ autoSkip: false }), grid: { display: false } } },
      plugins: { legend: { display: false } },
    },
  };
}

/** @param {Series[]} series @param {{timed: boolean, joined: boolean}} style */
function lines(series, { timed, joined }) {
  // In order of key, so that lines keep their colours when they change places.
  const datasets = series
    .toSorted((left, right) => left.id.localeCompare(right.id))
    .map(({ label, points }, place) => ({
      label,
      data: points.sort((left, right) => left.x - right.x).slice(-MOST_POINTS),
      borderColor: color(`series-${place}`),
      backgroundColor: color(`series-${place}`),
      borderWidth: 1.75,
      showLine: joined,
      pointRadius: !joined || points.length < 12 ? 2.5 : 0,
    }));
  const x = {
    ...axis({ maxRotation: 0, precision: 0, callback: timed ? tickText : count }),
    type: "linear",
    bounds: "data",
    grid: { display: false },
    afterBuildTicks: (/** @type {Members} */ scale) => {
      if (timed) scale.ticks = timeTicks(scale.min, scale.max, scale.chart.width / 85).map((value) => ({ value }));
    },
  };
  const title = (/** @type {Members[]} */ [{ parsed }]) =>
    timed ? `Window ending ${moment(new Date(parsed.x).toISOString())}` : `Result ${parsed.x}`;
  const legend = {
    display: series.length > 1,
    position: "bottom",
    labels: { color: color("text"), usePointStyle: true, boxWidth: 7, boxHeight: 7, padding: 16 },
  };
  return {
    type: "line",
    data: { datasets },
    options: {
      interaction: { mode: "nearest", axis: "x", intersect: false },
      scales: { x, y: valueAxis() },
      plugins: { legend, tooltip: { callbacks: { title } } },
    },
  };
}

export class ResultChart {
  picker = html("select", { "aria-label": "Value to chart", onchange: () => this.#draw() });
  #canvas = html("canvas", { role: "img", "aria-label": "Chart of the results in the table below" });
  #caption = html("div");
  element = html("div", { hidden: true }, html("div", { class: "chart" }, this.#canvas), this.#caption);
  /** @type {any} */
  #chart = null;
  /** @type {Result[]} */
  #results = [];
  /** Each session has times of its own, so they are drawn as one cloud of points. */
  #areSessions = false;

  /** @param {AbortSignal} signal */
  constructor(signal) {
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false });
    addEventListener("themechange", () => this.#draw(), { signal });
    signal.addEventListener("abort", () => this.#chart?.destroy());
  }

  /** @param {Result[]} results @param {Query} query */
  show(results, query) {
    this.#results = results;
    this.#areSessions = query.window?.type === "session";
    const measures = measuresOf(results);
    patch(
      this.picker,
      measures.map((name) => html("option", { value: name }, name)),
    );
    this.element.hidden = measures.length === 0;
    this.picker.hidden = measures.length < 2;
    this.#draw();
  }

  #draw() {
    if (this.element.hidden) return;
    const measure = this.picker.value;
    const all = seriesOf(this.#results, measure, !this.#areSessions);
    const { window } = this.#results[0];
    const overTime = all.some(({ points }) => points.length > 1);
    const shown = all.slice(0, overTime ? MOST_LINES : MOST_BARS);
    const settings = overTime
      ? lines(shown, { timed: window !== null, joined: !this.#areSessions })
      : bars(shown, measure);
    if (this.#chart?.config.type === settings.type) this.#update(settings);
    else {
      this.#chart?.destroy();
      this.#chart = new Chart(this.#canvas, settings);
    }
    const isOneWindow = window && this.#results.every((result) => result.window?.end === window.end);
    const when = isOneWindow
      ? `in ${interval(window)}`
      : overTime && (window ? "by the end of each window (UTC)" : "by result number");
    const which =
      shown.length < all.length && `, for the largest ${shown.length} of the ${count(all.length)} keys in the table`;
    patch(this.#caption, note(html("strong", {}, measure), when && ` ${when}`, which));
  }

  /** A line that the user has hidden stays hidden. @param {Members} settings */
  #update({ data, options }) {
    const chart = this.#chart;
    const hidden = chart.data.datasets.filter(
      (/** @type {Members} */ _, /** @type {number} */ place) => !chart.isDatasetVisible(place),
    );
    for (const dataset of data.datasets)
      dataset.hidden = hidden.some((/** @type {Members} */ old) => old.label === dataset.label);
    Object.assign(chart, { data, options });
    chart.update();
  }
}
