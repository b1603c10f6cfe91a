// What can be done to a query as a whole.
import { offer } from "../app/action.js";
import { get, queryPath, send } from "../app/api.js";
import { html } from "../app/dom.js";
import { plural } from "../app/format.js";
import { button, linkButton } from "../app/parts.js";

const CSV_PAGE_ROWS = 100000;
const SIGNALS = {
  Fire: "Gives a result now for each open window that changed since it last fired. The windows stay open.",
  Flush:
    "Closes every open window, as far as the server’s clock less the delay allows, and fires the rest. Events for a closed window are late from then on.",
};

/** @param {string} name @param {keyof typeof SIGNALS} verb @param {() => void} refresh */
function offerSignal(name, verb, refresh) {
  offer({
    title: `${verb} ${name}`,
    text: SIGNALS[verb],
    verb,
    request: () => ({ method: "POST", path: `${queryPath(name)}/${verb.toLowerCase()}` }),
    done: (/** @type {Receipt} */ receipt) => {
      refresh();
      const results = receipt.queries?.[name]?.results;
      return results === undefined
        ? "The query will do so once it has caught up."
        : `That gave ${plural(results, "result")}.`;
    },
  });
}

/** @param {string} name */
function offerDeletion(name) {
  offer({
    title: `Delete ${name}`,
    text: "The query is deleted for good, with its results, late events and webhooks. Its stream stays.",
    verb: "Delete",
    destroys: true,
    request: () => ({ method: "DELETE", path: queryPath(name) }),
    done: () => {
      location.hash = "#/";
      return `Deleted ${name}.`;
    },
  });
}

/** @param {string} name @param {() => void} refresh */
export function queryActions(name, refresh) {
  return [
    button("Fire", () => offerSignal(name, "Fire", refresh)),
    button("Flush", () => offerSignal(name, "Flush", refresh)),
    linkButton("Edit", `#/queries/${name}/edit`),
    button("Delete", () => offerDeletion(name)),
  ];
}

/** Joins the feed's pages, up to where it ended at the start, under one heading. @param {string} path */
async function readCsv(path) {
  const end = (await get(`${path}?after=latest`)).next;
  const parts = [];
  let heading = "";
  for (let cursor = -1; cursor < end;) {
    const reply = await send({
      path: `${path}?limit=${CSV_PAGE_ROWS}${cursor < 0 ? "" : `&after=${cursor}`}`,
      headers: { Accept: "text/csv" },
    });
    const page = await reply.text();
    if (!page) break;
    parts.push(new Blob([page.startsWith(heading) ? page.slice(heading.length) : `\r\n${page}`]));
    heading = page.slice(0, page.indexOf("\n") + 1);
    cursor = Number(reply.headers.get("Tidemark-Next"));
  }
  return new Blob(parts, { type: "text/csv" });
}

/** @param {string} name @param {"results" | "late"} feed */
export function downloadButton(name, feed) {
  const path = `${queryPath(name)}/${feed}`;
  const download = () =>
    offer({
      title: "Download as CSV",
      text: "The file holds every entry that the feed keeps, replaced ones included. The command gives the first 100,000; go on with after=.",
      verb: "Download",
      request: () => ({ path: `${path}?limit=${CSV_PAGE_ROWS}`, headers: { Accept: "text/csv" } }),
      perform: () => readCsv(path),
      done: (/** @type {Blob} */ table) => {
        if (table.size === 0) return "The feed is empty.";
        const link = html("a", { href: URL.createObjectURL(table), download: `${name}-${feed}.csv` });
        link.click();
        URL.revokeObjectURL(link.href);
        return `Saved ${link.download}.`;
      },
    });
  return button("Download CSV", download, { class: "small" });
}
