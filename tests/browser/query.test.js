import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { test } from "node:test";
import { Webhook } from "standardwebhooks";
import { becomes, counting, openPanel, press, rowsOf, see, setUp } from "./harness.js";

const FIRST = "1970-01-01 00:00:00 – 00:00:10";
const charted = (page) =>
  page.evaluate(() => {
    const { labels, datasets } = window.Chart.getChart(document.querySelector("canvas")).data;
    return datasets.map(({ label, data }) => [labels?.length ? labels : label, data.map((point) => point.y ?? point)]);
  });
const texts = (page, selector) => page.locator(selector).allTextContents();

async function confirm(page, verb) {
  await press(page, verb);
  await press(page.getByRole("dialog"), verb);
}

test("a result, its correction and a late event arrive on the open page", async (t) => {
  const { server, page, visit } = await setUp(t);
  await server.define(counting({ allowed_lateness: "10s" }));
  await visit("/queries/q");
  await see(page, "No events yet");
  const results = page.getByRole("tabpanel", { name: "Results" });

  await server.post([
    { t: 1, k: "a" },
    { t: 2, k: "b" },
    { t: 12, k: "a" },
  ]);
  await becomes(
    () => rowsOf(results),
    [
      [FIRST, "a", "1", "On time"],
      [FIRST, "b", "1", "On time"],
    ],
  );
  await server.post({ t: 3, k: "a" });
  await becomes(
    () => rowsOf(results),
    [
      [FIRST, "a", "2", "Corrected"],
      [FIRST, "b", "1", "On time"],
    ],
  );
  assert.deepEqual(await charted(page), [
    [
      ["a", "b"],
      [2, 1],
    ],
  ]);
  assert.deepEqual(await texts(page, ".window.fired text"), ["fired, corrected"]);

  await server.post({ t: 25, k: "a" });
  await server.post({ t: 4, k: "missed" });
  const late = await openPanel(page, "Late events");
  await becomes(() => rowsOf(late), [["1970-01-01 00:00:04", "Late 21s behind", "default", '{"t":4,"k":"missed"}']]);
  await becomes(
    () => charted(page),
    [
      ["a", [2, 1]],
      ["b", [1]],
    ],
  );
  assert.equal(await page.locator(".timeline .late").count(), 1);
  const open = await openPanel(page, "Open windows");
  await becomes(
    async () => (await rowsOf(open)).map(([window]) => window.slice(11)).sort(),
    ["00:00:10 – 00:00:20", "00:00:20 – 00:00:30"],
  );
});

test("keys and events keep every digit, and values lose only far decimals", async (t) => {
  const { server, page, visit } = await setUp(t);
  await server.define(counting({ aggregates: { total: "sum(price)", third: "count(*) / 3" } }));
  await server.post([
    { t: 1, k: 51.5073511, price: 1234567.89 },
    { t: 1, k: 51.5073512, price: 0.1 },
    { t: 1, k: 51.5073512, price: 0.2 },
    { t: 1740000000.125 },
  ]);
  await visit("/queries/q");
  await becomes(
    () => rowsOf(page.getByRole("tabpanel")),
    [
      [FIRST, "51.5073511", "1234567.89", "0.333333", "Final"],
      [FIRST, "51.5073512", "0.3", "0.666667", "Final"],
    ],
  );
  await visit("/streams/s");
  await page.getByRole("cell", { name: "1740000000.125", exact: true }).waitFor();
});

test("merged sessions and withdrawn results leave the table", async (t) => {
  const { server, page, visit } = await setUp(t);
  await server.define(counting({ window: { type: "session", gap: "10s" }, allowed_lateness: "1h", having: "n < 4" }));
  await server.post([
    { t: 0, k: "a" },
    { t: 15, k: "a" },
    { t: 100, k: "z" },
  ]);
  await visit("/queries/q");
  const counts = async () => (await rowsOf(page.getByRole("tabpanel"))).map((row) => row[2]);
  await becomes(counts, ["1", "1"]);
  await server.post({ t: 8, k: "a" });
  await becomes(counts, ["3"]);
  await server.post({ t: 9, k: "a" });
  await becomes(counts, []);
});

test("the timeline names the source that holds the watermark", async (t) => {
  const { server, page, visit } = await setUp(t);
  await server.define(counting({ watermark: { delay: "0s", sources: ["fast", "slow"] } }));
  await server.post([{ t: 9 }, { t: 3 }], "fast");
  await visit("/queries/q");
  await becomes(() => texts(page, ".source.silent title"), ["slow"]);
  await server.post({ t: 4 }, "slow");
  await becomes(() => texts(page, ".source.slowest .row-name title"), ["slow"]);
  assert.deepEqual(await texts(page, ".source.ahead .remark"), ["5s ahead"]);
  assert.deepEqual(await texts(page, ".watermark text"), ["Watermark 00:00:03.999"]);
  assert.deepEqual(await texts(page, ".window.next text"), ["fires at 00:00:10"]);
  assert.match(await page.locator(".waiting").textContent(), /"slow"/);
  await see(page, "The worst was 6s behind.");
  await server.post({ t: 15 }, "slow");
  await becomes(() => texts(page, ".source.slowest .row-name title"), ["fast"]);
});

test("a timeline of months is legible on a phone, and dates the next firing", async (t) => {
  const { server, page, visit } = await setUp(t, [], { viewport: { width: 375, height: 700 } });
  await server.define(counting({ window: { type: "tumbling", size: "1mo" } }));
  await server.post({ t: Date.parse("2025-06-17T21:20:00Z") / 1000 });
  await visit("/queries/q");
  await becomes(
    () => texts(page, ".window.next title"),
    ["2025-06-01 00:00:00 – 2025-07-01 00:00:00: fires at 2025-07-01 00:00:00"],
  );
  assert.equal(await page.locator(".row-name").first().evaluate((name) => name.firstChild.data), "Windows");
  const ticks = await page
    .locator(".axis text")
    .evaluateAll((labels) => labels.map((label) => label.getBoundingClientRect().toJSON()));
  assert.ok(ticks.length > 1);
  for (const [place, tick] of ticks.slice(1).entries()) assert.ok(tick.left > ticks[place].right + 4);
});

test("every kind of query has a page that shows its results", async (t) => {
  const { server, page, visit } = await setUp(t);
  const bare = { window: undefined, key_by: undefined, aggregates: undefined };
  const untimed = { time: undefined, watermark: undefined };
  const kinds = {
    sliding: { window: { type: "sliding", size: "1h", slide: "1s" } },
    cumulating: { window: { type: "cumulating", size: "1m", step: "10s" } },
    count: { ...untimed, window: { type: "count", size: 1 } },
    global: { ...untimed, window: { type: "global" }, trigger: { count: 1 } },
    clock: { ...untimed, time: "processing", window: { type: "tumbling", size: "100ms" } },
    keyed: { watermark: { delay: "0s", scope: "key" } },
    filter: { ...untimed, ...bare },
    pairs: { ...bare, join: { stream: "other", on: ["k"], within: ["0s", "5s"] }, select: { t: "left.t" } },
    alert: { having: "n > 0", emit: "changes" },
  };
  for (const [name, changes] of Object.entries(kinds)) await server.define(counting({ name, ...changes }));
  for (const stream of ["s", "other"])
    await server.post(
      [
        { t: 1, k: "a" },
        { t: 25, k: "a" },
      ],
      "default",
      stream,
    );
  for (const name of Object.keys(kinds)) {
    await visit(`/queries/${name}`);
    await page.getByRole("heading", { name, exact: true }).waitFor();
    await page.getByRole("tabpanel").locator("tbody tr").first().waitFor();
    assert.doesNotMatch(await page.locator("main").innerHTML(), /NaN|undefined|Infinity/, name);
    const isUntimed = ["count", "global", "filter"].includes(name);
    assert.equal(await page.getByText("needs no watermark").count(), Number(isUntimed), name);
    assert.equal(await page.getByText("Each joined pair").count(), Number(name === "pairs"), name);
  }
});

test("fire, flush, download and delete, each with its curl command", async (t) => {
  const { server, page, visit } = await setUp(t);
  await server.define(counting());
  await server.post({ t: 1, k: "a" });
  await visit("/queries/q");
  await press(page, "Fire");
  assert.equal(await page.locator("dialog pre").textContent(), `curl -X POST '${server.url}/v1/queries/q/fire'`);
  await page.keyboard.press("Enter");
  await becomes(() => rowsOf(page.getByRole("tabpanel")), [[FIRST, "a", "1", "Early"]]);
  await confirm(page, "Flush");
  await becomes(() => rowsOf(page.getByRole("tabpanel")), [[FIRST, "a", "1", "Final"]]);

  await press(page, "Download CSV");
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Download")]);
  const served = await fetch(`${server.url}/v1/queries/q/results`, { headers: { Accept: "text/csv" } });
  assert.equal(readFileSync(await download.path(), "utf8"), await served.text());

  await confirm(page, "Delete");
  await see(page, "No queries yet");
});

test("a webhook is added, tested, seen failing, paused, replayed and removed", async (t) => {
  const { server, page, visit } = await setUp(t);
  const received = [];
  let status = 200;
  const receiver = createServer(async (request, reply) => {
    const pieces = await request.toArray();
    received.push({ body: Buffer.concat(pieces).toString(), headers: request.headers });
    reply.writeHead(status, { Connection: "close" }).end();
  }).listen(0, "127.0.0.1");
  t.after(() => receiver.close());
  await once(receiver, "listening");
  await server.define(counting());
  await visit("/queries/q");
  await openPanel(page, "Webhooks");
  await press(page, "Add a webhook");
  await page.getByLabel("URL").fill(`http://127.0.0.1:${receiver.address().port}/hook`);
  await press(page, "Add");
  await see(page, "shown only once");
  const verifier = new Webhook(await page.locator("dialog pre").textContent());
  const deliveries = () =>
    received.map(({ body, headers }) => verifier.verify(body, headers).data.map((entry) => entry.seq));
  await press(page, "Done");

  await confirm(page, "Test");
  await see(page, "The receiver answered 200.");
  await press(page, "Done");
  await server.post([{ t: 1 }, { t: 11 }]);
  await becomes(deliveries, [[], [1]]);
  await becomes(async () => (await rowsOf(page.getByRole("tabpanel")))[0].slice(1, 4), ["Delivering", "1", "0"]);
  await confirm(page, "Replay");
  await becomes(deliveries, [[], [1], [1]]);
  assert.deepEqual((await server.get("/v1/webhooks?failing=true")).webhooks, []);

  status = 500;
  await server.post({ t: 21 });
  await visit("/");
  await see(page, /A webhook of q .* is failing, with 1 pending/);
  await visit("/queries/q");
  await openPanel(page, "Webhooks");
  await confirm(page, "Pause");
  await becomes(async () => (await server.get("/v1/webhooks")).webhooks.map((hook) => hook.enabled), [false]);
  await confirm(page, "Remove");
  await see(page, "No webhooks");
});
