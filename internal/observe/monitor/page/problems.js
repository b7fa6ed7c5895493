// The problems, in the agent's order: the worst first.

import { idOf, link } from "./component.js";
import { h } from "./element.js";
import { moment } from "./format.js";
import { badge } from "./level.js";

const fact = (name, term, ...values) => h(`div.${name}`, {}, h("dt", {}, term), values.map((value) => h("dd", {}, value)));

function problem(p, present, now) {
  return h("article.problem", { id: `problem-${encodeURIComponent(p.id)}`, "data-level": p.level },
    h("div.head", {},
      h("h3", {}, badge(p.level), " ", h("span.summary", {}, p.summary)),
      p.name && present.has(idOf(p)) && link(p, `Go to ${p.kind.toLowerCase()} ${p.name}`)),
    h("dl", {},
      p.cause && fact("cause", "Cause", h("samp", {}, p.cause)),
      p.since && fact("since", "Since", moment(p.since, now)),
      p.last && fact("last", "Last", moment(p.last, now)),
      p.effects && fact("effects", "Effect", ...p.effects),
      p.details && fact("details", "Details", ...p.details.map((line) => h("samp", {}, line))),
      p.advice && fact("advice", "Next", p.advice),
      p.command && fact("command", "Run", h("code", {}, p.command))));
}

export function problems({ problems, components = [] }, now) {
  const present = new Set(components.map(idOf));
  return problems && h("section", { id: "problems" }, h("h2", {}, "Problems"), problems.map((p) => problem(p, present, now)));
}
