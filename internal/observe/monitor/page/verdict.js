// The agent as a whole: the top of the page, and the browser's tab.

import { h } from "./element.js";
import { ago, clock, moment, span, withZone } from "./format.js";
import { badge, levels } from "./level.js";

export function about({ agent, version, phase, started, reload, now: asOf }, now) {
  return h("header", {},
    h("h1", {}, "flume-agent ", h("b", {}, agent)),
    h("ul.about", {},
      h("li.version", {}, version),
      h("li.phase", {}, `${phase}, up ${span(Date.parse(asOf) - Date.parse(started))}`),
      reload && h("li.reload", {}, reload.error ? "reload failed at " : "reloaded at ", moment(reload.at, now)),
      h("li.as-of", {}, "as of ", withZone(asOf))));
}

// verdict has a screen reader announce only a new level, since the sentence may hold a count that keeps rising.
export function verdict({ level, verdict }, old) {
  return h("p", { id: "verdict", "data-level": level },
    old && h("span.old", {}, "Last known: "), h("span.level", { role: "status" }, badge(level)), " ", h("span.text", {}, verdict));
}

// lost keeps the age out of the alert, or a screen reader would repeat the alert every second.
export function lost(failure, report, now) {
  return h("p", { id: "lost" },
    h("strong", { role: "alert" }, "No answer from the agent", report && [" since ", clock(report.now, now)]),
    report && [" (", ago(report.now, now), ")"],
    `. ${failure} `, report && "All figures below are old. ", "The page keeps trying.");
}

export function showInTab(report, old) {
  const { word, mark, color } = levels[old ? "lost" : report.level];
  const title = `${mark} ${word} · ${report?.agent ?? "flume-agent"}${old ? "" : ` · ${report.verdict}`}`;
  if (document.title !== title) document.title = title;

  const icon = document.querySelector("link[rel=icon]");
  const href = "data:image/svg+xml," + encodeURIComponent(
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><circle cx="8" cy="8" r="8" fill="${color}"/>` +
    `<text x="8" y="12" text-anchor="middle" font-family="sans-serif" font-size="12" font-weight="bold" fill="#fff">${mark}</text></svg>`);
  if (icon.href !== href) icon.href = href;
}
