import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { test } from "node:test";
import { becomes, counting, press, rowsOf, see, setUp } from "./harness.js";

const ORDERS = [
  { at: "2020-05-01T10:00:05Z", shop: { city: "Oslo" }, "net price": 5 },
  { at: "2020-05-01T10:00:06Z", shop: { city: "Oslo" }, "net price": 7 },
  { at: "2020-05-01T10:01:30Z", shop: { city: "Rome" }, "net price": 1 },
];
const input = (page, label) => page.getByLabel(label, { exact: true });
const definition = async (page) => JSON.parse(await input(page, "JSON").inputValue());
const preview = (page) => page.getByRole("region", { name: "Preview" });
const complaint = (page, label) =>
  page
    .locator(".field", { has: input(page, label) })
    .getByRole("alert")
    .textContent({ timeout: 200 });

test("from an empty server to a result, by pasting events and building a query", async (t) => {
  const { page, visit } = await setUp(t);
  await visit("/");
  await page.getByRole("link", { name: "Paste or upload" }).click();
  await input(page, "Stream").fill("orders");
  await input(page, "Events").fill(JSON.stringify(ORDERS, null, 2));
  await press(page, "Send");
  await see(page, "Stored 3 events");
  await page.getByRole("link", { name: "Query this stream" }).click();

  await input(page, "Name").fill("takings");
  await input(page, "Aggregates").fill("total = sum(");
  await press(page, "`net price`");
  await page.keyboard.type(")");
  assert.deepEqual(await definition(page), {
    name: "takings",
    stream: "orders",
    time: { field: "at" },
    watermark: { delay: "5s" },
    key_by: ["shop.city"],
    window: { type: "tumbling", size: "1m" },
    aggregates: { total: "sum(`net price`)" },
  });
  const oslo = ["2020-05-01 10:00:00 – 10:01:00", "Oslo", "12"];
  await becomes(
    () => rowsOf(preview(page)),
    [
      [...oslo, "Fired"],
      ["2020-05-01 10:01:00 – 10:02:00", "Rome", "1", "Still open"],
    ],
  );
  await press(page, "Create query");
  await becomes(() => rowsOf(page.getByRole("tabpanel")), [[...oslo, "Final"]]);
});

test("an error shows at its field, and the JSON and the form follow each other", async (t) => {
  const { page, visit } = await setUp(t);
  await visit("/new");
  await input(page, "Size").fill("10");
  await becomes(async () => /unit/.test(await complaint(page, "Size")), true);
  await input(page, "Size").fill("10s");
  await input(page, "Aggregates").fill("n = cuont(*)");
  await becomes(async () => /count/.test(await complaint(page, "Aggregates")), true);
  assert.equal(await page.locator("[aria-invalid=true]").count(), 1);

  await input(page, "JSON").fill("{");
  await press(page, "Create query");
  await see(page, "Mend the marked field first.");
  await input(page, "JSON").fill(
    JSON.stringify(counting({ window: { type: "session", gap: "7s" }, trigger: { cuont: 2 } })),
  );
  assert.equal(await input(page, "Gap").inputValue(), "7s");
  await becomes(async () => /cuont/.test(await complaint(page, "JSON")), true);
  await input(page, "Time field").fill("when");
  assert.deepEqual(
    await definition(page),
    counting({ time: { field: "when", unit: "s" }, window: { type: "session", gap: "7s" }, trigger: { cuont: 2 } }),
  );
});

test("typing another time field keeps the unit, the watermark and the lateness", async (t) => {
  const { page, visit } = await setUp(t);
  await visit("/new");
  await input(page, "JSON").fill(JSON.stringify(counting({ allowed_lateness: "1m" })));
  await input(page, "Time field").fill("");
  const { watermark, ...untimed } = counting({ time: "processing" });
  assert.deepEqual(await definition(page), untimed);
  await page.keyboard.type("when");
  assert.deepEqual(await definition(page), {
    ...untimed,
    time: { field: "when", unit: "s" },
    watermark,
    allowed_lateness: "1m",
  });
});

test("every template and window type makes a definition that the server takes", async (t) => {
  const { server, page, visit } = await setUp(t);
  await server.post(ORDERS);
  await visit("/new");
  const seen = new Set();
  const check = async () => {
    await becomes(async () => seen.has(await input(page, "JSON").inputValue()), false);
    seen.add(await input(page, "JSON").inputValue());
    const { warnings } = await server.call("POST", "/v1/preview", { query: await definition(page) });
    assert.deepEqual(warnings, []);
  };
  await input(page, "Name").waitFor();
  for (const template of await page.getByRole("group", { name: "Templates" }).getByRole("button").all()) {
    await template.click();
    await check();
  }
  for (const type of ["tumbling", "sliding", "cumulating", "session", "count", "global", ""]) {
    await input(page, "Type").selectOption(type);
    await check();
  }
  assert.equal(seen.size, 14);
});

test("the curl command does what the button would, whatever the quotes", async (t) => {
  const { server, page, visit } = await setUp(t);
  await visit("/new");
  const where = "page = 'it''s $HOME `id` \\'";
  await input(page, "Only where").fill(where);
  execSync(await page.locator("details pre").textContent(), { stdio: "pipe" });
  assert.equal((await server.get("/v1/queries/my-query")).where, where);
});

test("an edited query shows only its new results", async (t) => {
  const { server, page, visit } = await setUp(t);
  await server.define(counting());
  await server.post([
    { t: 1, k: "a" },
    { t: 11, k: "a" },
    { t: 31, k: "a" },
  ]);
  await visit("/queries/q");
  await page.getByRole("link", { name: "Edit" }).click();
  await input(page, "Size").fill("20s");
  await press(page, "Replace query");
  await becomes(() => rowsOf(page.getByRole("tabpanel")), [["1970-01-01 00:00:00 – 00:00:20", "a", "2", "Final"]]);
});
