// The topology: a row for each channel, with what feeds it on one side and what drains it on the other.

import { chartMinutes } from "./chart.js";
import { card, idOf, link, reference } from "./component.js";
import { h } from "./element.js";
import { count } from "./format.js";
import { levels } from "./level.js";

// order is the ids of the rows as last shown.
let order = [];

const worst = (components) => Math.max(0, ...components.map((c) => levels[c.level]?.rank ?? 0));

// arrange puts troubled rows first, but moves none while the reader is among them.
function arrange(rows) {
  const section = document.getElementById("flows");
  const reading = section && (section.matches(":hover, :focus-within") || section.getBoundingClientRect().top < 0);
  const place = ({ id }) => order.includes(id) ? order.indexOf(id) : order.length;
  rows.sort(reading ? (a, b) => place(a) - place(b) : (a, b) => b.rank - a.rank);
  order = rows.map(({ id }) => id);
  return rows.map(({ element }) => element);
}

function row(id, title, components, left, middle, right) {
  const side = (name, cards) => h(`div.${name}`, {}, cards.length ? cards : h("p.none", {}, `No ${name}`));
  const element = h("section.flow", { id }, h("h3.unseen", {}, title), side("sources", left), side("channel", middle), side("sinks", right));
  return { id, element, rank: worst(components) };
}

export function flows({ components = [] }, now) {
  const [sources, channels, sinks] = ["SOURCE", "CHANNEL", "SINK"].map((kind) => components.filter((c) => c.kind === kind));
  // A source of several channels has its card beside the first, and a reference beside the others.
  const unshown = new Set([...sources, ...sinks]);
  const show = (component) => unshown.delete(component) ? card(component, now) : reference(component);

  const rows = channels.map((channel) => {
    const [feeding, draining] = [sources, sinks].map((all) => all.filter((c) => c.channels?.includes(channel.name)));
    const rejecting = sinks.filter((sink) => sink.deadLetter === channel.name);
    return row(`flow-${idOf(channel)}`, `Flow through ${channel.name}`, [...feeding, channel, ...draining],
      [...feeding.map(show), ...rejecting.map((sink) => reference(sink, "dead letters"))], [card(channel, now)], draining.map(show));
  });
  if (unshown.size) {
    const rest = (all) => all.filter((c) => unshown.has(c)).map(show);
    rows.push(row("flow-none", "Without a channel", [...unshown], rest(sources), [], rest(sinks)));
  }

  const sizes = [count(sources.length, "source"), count(channels.length, "channel"), count(sinks.length, "sink")];
  return h("section", { id: "flows" },
    h("h2", {}, "Flows ", h("small", {}, `${sizes.join(", ")}. Rates are over 30 s, and charts over ${chartMinutes} min.`)),
    channels.length > 3 && h("nav", { "aria-label": "Channels" }, channels.map((channel) => link(channel))),
    arrange(rows));
}
