// The builder's inputs, each as a view of one place in a definition. What has no input is left as the JSON has it.

/**
 * @typedef {object} Input
 * @property {string} pointer
 * @property {string} label
 * @property {string} [hint]
 * @property {string} [placeholder]
 * @property {string} [list] the id of its suggestions
 * @property {Record<string, string>} [choices]
 * @property {"line" | "lines"} [expressions]
 * @property {(definition: Members) => unknown} [applies]
 * @property {(value: any) => string} [show]
 * @property {(text: string, definition: Members) => unknown} [parse] throws for a text that makes no sense
 * @property {(definition: Members, before: Members) => void} [settle] removes what the new value rules out
 */

/** @type {Record<string, Members>} */
const NEW_WINDOWS = {
  tumbling: { size: "1m" },
  sliding: { size: "5m", slide: "1m" },
  cumulating: { size: "1d", step: "1h" },
  session: { gap: "30s" },
  count: { size: 100 },
  global: {},
};

/** @param {string} text */
const linesOf = (text) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
/** @param {unknown} value */
const oneLine = (value) => String(value).replace(/\s*\n\s*/g, " ");
/** @param {string[]} types */
const windowIs =
  (...types) =>
  (/** @type {Members} */ definition) =>
    types.includes(definition.window?.type);
/** @param {Members} definition */
const hasEventTime = (definition) => definition.time?.field;
/** @type {Input["parse"]} */
const parseLength = (text, definition) =>
  definition.window.type === "count" && /^\d+$/.test(text) ? Number(text) : text;

/** @type {Pick<Input, "expressions" | "show" | "parse">} */
const OUTPUTS = {
  expressions: "lines",
  show: (outputs) =>
    Object.entries(outputs)
      .map(([name, expression]) => `${name} = ${oneLine(expression)}`)
      .join("\n"),
  parse: (text) => {
    const entries = linesOf(text).map((line) => {
      const [, name, expression] = /^([^=()]+?)\s*=\s*(.*)$/.exec(line) ?? [];
      if (!name) throw new Error(`Give “${line}” a name, as in: total = ${line}`);
      return [name, expression];
    });
    const outputs = Object.fromEntries(entries);
    if (Object.keys(outputs).length < entries.length) throw new Error("Two lines have the same name. Rename one.");
    return outputs;
  },
};

/** Each definition as it was when its time field was emptied, which may be only to type another. @type {WeakMap<Members, Members>} */
const lastWithEventTime = new WeakMap();

/** @param {Members} definition @param {Members} earlier */
function restoreEventTime(definition, { time, watermark, allowed_lateness: lateness }) {
  definition.time = { ...time, ...definition.time };
  if (watermark) definition.watermark = watermark;
  if (lateness && definition.window) definition.allowed_lateness = lateness;
}

/** @param {Members} definition @param {Members} before */
function settleTime(definition, before) {
  const earlier = lastWithEventTime.get(definition);
  if (hasEventTime(definition)) {
    if (earlier && !hasEventTime(before)) restoreEventTime(definition, earlier);
    return;
  }
  if (hasEventTime(before)) lastWithEventTime.set(definition, before);
  definition.time = "processing";
  delete definition.watermark;
  delete definition.allowed_lateness;
}

/** @param {Members} definition */
function settleWindow(definition) {
  const type = definition.window?.type;
  if (type) {
    definition.window = { type, ...NEW_WINDOWS[type] };
    definition.time ??= "processing";
    definition.aggregates ??= { n: "count(*)" };
  }
  const ruledOut = type
    ? ["select"]
    : ["window", "aggregates", "key_by", "having", "top", "trigger", "emit", "allowed_lateness"];
  for (const name of ruledOut) delete definition[name];
}

/** @type {Record<string, Input[]>} */
export const INPUT_GROUPS = {
  Events: [
    { pointer: "/name", label: "Name", placeholder: "views-per-page" },
    {
      pointer: "/stream",
      label: "Stream",
      placeholder: "clicks",
      list: "stream-names",
      show: (streams) => [streams].flat().join(", "),
      parse: (text) => (text.includes(",") ? linesOf(text.replaceAll(",", "\n")) : text),
    },
    { pointer: "/where", label: "Only where", placeholder: "status >= 500", expressions: "line" },
  ],
  Time: [
    {
      pointer: "/time",
      label: "Time field",
      hint: "Empty for the server’s clock.",
      list: "field-names",
      show: (time) => time.field ?? "",
      parse: (field, { time }) => ({ ...(time?.field && time), field }),
      settle: settleTime,
    },
    {
      pointer: "/watermark/delay",
      label: "Delay",
      placeholder: "30s",
      hint: "How long a window waits for stragglers.",
      applies: hasEventTime,
    },
    {
      pointer: "/allowed_lateness",
      label: "Allowed lateness",
      placeholder: "0s",
      hint: "How long it then takes corrections.",
      applies: hasEventTime,
    },
  ],
  Window: [
    {
      pointer: "/window/type",
      label: "Type",
      choices: {
        tumbling: "Tumbling",
        sliding: "Sliding",
        cumulating: "Cumulating",
        session: "Session",
        count: "Count",
        global: "Global",
        "": "None: each event",
      },
      settle: settleWindow,
    },
    {
      pointer: "/window/size",
      label: "Size",
      parse: parseLength,
      applies: windowIs("tumbling", "sliding", "cumulating", "count"),
    },
    { pointer: "/window/slide", label: "Slide", parse: parseLength, applies: windowIs("sliding", "count") },
    { pointer: "/window/step", label: "Step", applies: windowIs("cumulating") },
    { pointer: "/window/gap", label: "Gap", applies: windowIs("session") },
  ],
  Results: [
    {
      pointer: "/key_by",
      label: "Group by",
      hint: "One field or expression a line.",
      expressions: "lines",
      show: (keys) => [keys].flat().map(oneLine).join("\n"),
      parse: linesOf,
      applies: (definition) => definition.window,
    },
    {
      pointer: "/aggregates",
      label: "Aggregates",
      hint: "One a line, such as total = sum(price).",
      ...OUTPUTS,
      applies: (definition) => definition.window,
    },
    {
      pointer: "/select",
      label: "Select",
      hint: "One a line, such as city = address.city. Empty for the whole event.",
      ...OUTPUTS,
      applies: (definition) => !definition.window,
    },
    {
      pointer: "/having",
      label: "Having",
      placeholder: "n > 100",
      expressions: "line",
      applies: (definition) => definition.window,
    },
  ],
};

/** @param {Input} input @param {Members} definition */
export function readInput({ pointer, show = oneLine }, definition) {
  const [, outer, inner] = pointer.split("/");
  const value = inner ? definition[outer]?.[inner] : definition[outer];
  return value == null ? "" : show(value);
}

/** An empty text removes the member. @param {Input} input @param {Members} definition @param {string} text */
export function writeInput({ pointer, parse, settle }, definition, text) {
  const [, outer, inner] = pointer.split("/");
  const before = { ...definition };
  const value = text && parse ? parse(text, definition) : text;
  if (inner && definition[outer]?.constructor !== Object) definition[outer] = {};
  const holder = inner ? definition[outer] : definition;
  if (text) holder[inner ?? outer] = value;
  else delete holder[inner ?? outer];
  settle?.(definition, before);
}
