import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import { execFileSync } from "node:child_process";
import { Cutter } from "../../web/send/cutter.js";
import { counting, openPanel, press, see, setUp } from "./harness.js";

const folder = mkdtempSync(join(tmpdir(), "tidemark-"));
after(() => rmSync(folder, { recursive: true }));

// Newest first and over two batches long, so that without the hold most would be late.
const EVENTS = Array.from({ length: 12000 }, (_, place) => ({
  t: 120 - place / 100,
  k: ['é"}', "\\", "],\n{"][place % 3],
  nested: [{ padding: "x".repeat(150) }],
}));
const lines = (events, separator = "\n") => events.map((event) => JSON.stringify(event) + separator).join("");
const FILES = {
  "bom-crlf-blank.ndjson": `\ufeff${lines(EVENTS, "\r\n\r\n")}`,
  "pretty.json": EVENTS.map((event) => JSON.stringify(event, null, 2)).join("\n"),
  "array.json": JSON.stringify(EVENTS),
  "pretty-array.json.gz": gzipSync(`\ufeff${JSON.stringify(EVENTS, null, "\t")}`),
  "members.gz": Buffer.concat(
    [lines(EVENTS.slice(0, 5000)), "", lines(EVENTS.slice(5000))].map((part) => gzipSync(part)),
  ),
  "joined.json": `\ufeff${JSON.stringify(EVENTS.slice(0, 5000))}\ufeff${lines(EVENTS.slice(5000))}`,
  "stored.gz": gzipSync(lines(EVENTS), { level: 0 }),
  "lines.zst": execFileSync("zstd", ["-c"], { input: lines(EVENTS) }),
};

function save(name, content) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

async function upload(page, visit, stream, paths) {
  await visit("/streams/none");
  await see(page, "This page cannot be shown");
  await visit(`/send?stream=${stream}`);
  await openPanel(page, "Upload");
  await page.getByLabel("Files").setInputFiles(paths);
}

test("files as people save them give the results of one plain request", async (t) => {
  const { server, page, visit } = await setUp(t);
  const resultsOf = async (name) => {
    const { results } = await server.get(`/v1/queries/${name}/results`);
    return results.map(({ key, window, values }) => JSON.stringify([window, key, values])).sort();
  };
  await server.define(counting());
  await server.post(EVENTS);
  const expected = await resultsOf("q");
  assert.equal(expected.length, 36);
  for (const [name, content] of Object.entries(FILES)) {
    await server.define(counting({ name, stream: name }));
    await upload(page, visit, name, save(name, content));
    await see(page, `Stored 12,000 events in ${name}`);
    assert.deepEqual(await resultsOf(name), expected, name);
  }
  assert.ok((await server.get("/v1/streams/array.json")).batches > 3);
});

test("the hold spans several files, and a second upload adds nothing", async (t) => {
  const { server, page, visit } = await setUp(t);
  await server.define(counting());
  const paths = [save("new.json", '{"t": 50}'), save("old.json", '{"t": 1}'), save("empty.json", "")];
  await upload(page, visit, "s", paths);
  await see(page, "Stored 2 events");
  await upload(page, visit, "s", paths);
  await see(page, "3 batches were there already");
  const { events, late, results } = (await server.get("/v1/queries/q")).status;
  assert.deepEqual({ events, late, results }, { events: 2, late: 0, results: 1 });
});

test("a fault is named by its file and line, and the watermark stays held", async (t) => {
  const { server, page, visit } = await setUp(t);
  await server.define(counting());
  await upload(page, visit, "s", save("bad.ndjson", `${lines(EVENTS)}{"t": tru}\n`));
  await see(page, /bad.ndjson: .*line 12001\b/i);
  assert.equal((await server.get("/v1/queries/q")).status.watermark, null);
  await press(page, "Release the watermark");
  await see(page, /^Stored/);
  assert.notEqual((await server.get("/v1/queries/q")).status.watermark, null);

  await upload(page, visit, "s", save("cut.gz", FILES["pretty-array.json.gz"].subarray(0, 100)));
  await see(page, "cut.gz: The gzip data is damaged or cut short.");
  await upload(page, visit, "s", save("table.csv", "t,k\n1,a\n"));
  await see(page, /table.csv: Line 1: .* JSON objects/);
});

function cut(text, pieceBytes, batchBytes) {
  const bytes = new TextEncoder().encode(text);
  const cutter = new Cutter(batchBytes);
  const batches = [];
  for (let at = 0; at < bytes.length; at += pieceBytes) batches.push(...cutter.push(bytes.slice(at, at + pieceBytes)));
  batches.push(cutter.finish());
  return batches.map(({ body }) => new TextDecoder().decode(body));
}

test("the cutter ends batches between events, wherever the pieces end", () => {
  const events = EVENTS.slice(0, 3).map(({ k }) => ({ k, inner: { list: [k] } }));
  for (const text of [`\ufeff${JSON.stringify(events, null, 1)}\n[]`, lines(events, "")]) {
    for (let pieceBytes = 1; pieceBytes < 20; pieceBytes++) {
      const batches = cut(text, pieceBytes, 1).filter((batch) => batch.trim());
      assert.deepEqual(
        batches.map((batch) => JSON.parse(batch)),
        events,
      );
    }
  }
});

test("the cutter refuses what is not events", () => {
  for (const text of ["[{}", "[{},]", "[{}{}]", "{},{}", "[1]", "{}]", '{"a": "b\n"}', '{"a": {}', "[{}],{}"]) {
    assert.throws(() => cut(text, 3, 1), /^Error: Line 1: /, text);
  }
});
