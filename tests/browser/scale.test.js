// What a page reads and builds must not grow with what the server holds.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { becomes, counting, press, rowsOf, see, setUp } from "./harness.js";

const KEYS = 100000;

const elementCount = (page) => page.locator("*").count();
const largestReply = (page) =>
  page.evaluate(() =>
    Math.max(
      ...performance
        .getEntriesByType("resource")
        .filter(({ name }) => name.includes("/v1/"))
        .map((entry) => entry.decodedBodySize),
    ),
  );

test("100,000 keys cost one bounded tail, and the download still has them all", async (t) => {
  const { server, page, visit } = await setUp(t);
  const window = (time) => server.post(Array.from({ length: KEYS }, (_, k) => ({ t: time, k })));
  await server.define(counting());
  for (const time of [0, 10]) await window(time);
  await visit("/queries/q");
  await see(page, "Showing the newest 5,000 of 100,000.");
  await window(20);
  await see(page, "Showing the newest 5,000 of 200,000.");
  await becomes(async () => (await rowsOf(page.getByRole("tabpanel")))[0][0], "1970-01-01 00:00:10 – 00:00:20");
  await press(page, "Next");
  await see(page, "11–20 of 5,000");
  assert.ok((await elementCount(page)) < 1000);
  assert.ok((await largestReply(page)) < 1e6);

  await press(page, "Download CSV");
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Download")]);
  const [, ...rows] = readFileSync(await download.path(), "utf8")
    .trim()
    .split("\n");
  assert.equal(rows.length, 2 * KEYS);
  assert.ok(rows.every((row, place) => row.startsWith(`${place + 1},`)));
});

test("the overview reads one page of many queries, and finds the others", async (t) => {
  const { server, page, visit } = await setUp(t);
  const names = Array.from({ length: 200 }, (_, number) => `q${1000 + number}`);
  await Promise.all(names.map((name) => server.define(counting({ name }))));
  await visit("/");
  const queries = page.getByRole("region", { name: "Queries" });
  const shown = () => queries.getByRole("link").allTextContents();
  await becomes(shown, names.slice(0, 20));
  await press(queries, "Next");
  await becomes(shown, names.slice(20, 40));
  await page.getByLabel("Find queries").fill("Q119");
  await becomes(shown, names.slice(190));
  assert.ok((await largestReply(page)) < 30000);
});
