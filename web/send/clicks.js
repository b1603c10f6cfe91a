// Made-up clicks, for the demo and for previews.
import { SECOND } from "../app/format.js";

const PAGES = ["/", "/docs", "/pricing", "/blog", "/signup"];
const STRAGGLER_SHARE = 0.04;

/** Each page's popularity swells and ebbs at a pace of its own. @param {number} time */
function pickPage(time) {
  const weights = PAGES.map((_, rank) => (1.6 + Math.sin(time / ((25 + 9 * rank) * SECOND) + 2 * rank)) / (1 + rank));
  let draw = Math.random() * weights.reduce((sum, weight) => sum + weight);
  return PAGES.find((_, rank) => (draw -= weights[rank]) <= 0) ?? PAGES[0];
}

/**
 * The clicks that arrive between two times. A few are stragglers, which happened up to `disorder` earlier.
 * @param {number} from @param {number} to @param {number} perSecond @param {number} disorder
 */
export function makeClicks(from, to, perSecond, disorder) {
  const total = Math.round(((to - from) / SECOND) * perSecond);
  return Array.from({ length: total }, (_, place) => {
    const behind = Math.random() < STRAGGLER_SHARE ? disorder * Math.random() ** 2 : 0;
    const time = from + ((to - from) * (place + 1)) / total - behind;
    const strain = Math.max(Math.sin(time / (30 * SECOND)), 0) ** 4;
    return {
      ts: new Date(time).toISOString(),
      page: pickPage(time),
      user: `u${(Math.floor(time / (2 * SECOND)) + Math.floor(Math.random() * 8)) % 60}`,
      latency_ms: Math.round(20 - (40 + 90 * strain) * Math.log(1 - Math.random())),
      status: Math.random() < 0.005 + 0.1 * strain ? 500 : 200,
    };
  });
}
