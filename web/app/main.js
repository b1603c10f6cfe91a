// The frame around the pages: addresses, the theme and the masthead.
import { builderPage } from "../builder/page.js";
import { overviewPage } from "../overview/page.js";
import { streamPage } from "../overview/stream.js";
import { queryPage } from "../query/page.js";
import { demoPage, demoSettings, resumeDemo } from "../send/demo.js";
import { sendPage } from "../send/page.js";
import { messageOf } from "./api.js";
import { fill, html, landmark, patch } from "./dom.js";
import { showTrouble } from "./live.js";
import { button, emptyState, linkButton } from "./parts.js";
import { currentToken, signOut } from "./token.js";

/** @type {[RegExp, Page][]} */
const PAGES = [
  [/^\/?$/, overviewPage],
  [/^\/new$/, builderPage],
  [/^\/queries\/([\w.:-]+)\/edit$/, builderPage],
  [/^\/queries\/([\w.:-]+)$/, queryPage],
  [/^\/streams\/([\w.:-]+)$/, streamPage],
  [/^\/send$/, sendPage],
  [/^\/demo$/, demoPage],
];
const systemDarkness = matchMedia("(prefers-color-scheme: dark)");
let visit = new AbortController();

/** @param {string} path @param {URLSearchParams} parameters @param {AbortSignal} signal */
async function buildPage(path, parameters, signal) {
  const home = linkButton("Go to the overview", "#/");
  const found = PAGES.find(([pattern]) => pattern.test(path));
  if (!found) return emptyState("There is no such page", "The address may be mistyped.", home);
  try {
    return await found[1]({ name: found[0].exec(path)?.[1] ?? "", parameters, signal });
  } catch (error) {
    return emptyState("This page cannot be shown", messageOf(error), button("Try again", navigate), home);
  }
}

async function navigate() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [path, search] = location.hash.slice(1).split("?");
  showTrouble("");
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#${path || "/"}` ? "page" : null;
  }
  const page = await buildPage(path, new URLSearchParams(search), signal);
  if (signal.aborted) return;
  fill(landmark("main"), page);
  landmark("main").focus({ preventScroll: true });
  scrollTo(0, 0);
}

const systemTheme = () => (systemDarkness.matches ? "dark" : "light");
const theme = () => localStorage.getItem("theme") ?? systemTheme();

/** Choosing what the system has goes back to following it. @param {string} chosen */
function chooseTheme(chosen) {
  if (chosen === systemTheme()) localStorage.removeItem("theme");
  else localStorage.setItem("theme", chosen);
  showTools();
}

function showTools() {
  const other = theme() === "dark" ? "light" : "dark";
  document.documentElement.dataset.theme = theme();
  dispatchEvent(new Event("themechange"));
  patch(
    landmark("#tools"),
    demoSettings() && html("a", { class: "badge good", href: "#/send" }, "Demo running"),
    currentToken() && button("Sign out", signOut, { class: "quiet" }),
    button(other === "dark" ? "Dark" : "Light", () => chooseTheme(other), {
      class: "quiet",
      title: `Use the ${other} theme`,
    }),
  );
}

addEventListener("hashchange", navigate);
addEventListener("toolschange", showTools);
systemDarkness.addEventListener("change", showTools);
showTools();
resumeDemo();
navigate();
