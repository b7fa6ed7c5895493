// The card of one source, channel or sink.

import { chart } from "./chart.js";
import { h } from "./element.js";
import { ago, bytes, count, dated, moment, number, rounded } from "./format.js";
import { badge } from "./level.js";

export const idOf = ({ kind, name }) => `${kind.toLowerCase()}-${encodeURIComponent(name)}`;

export const link = (component, text = component.name) => h("a", { href: `#${idOf(component)}` }, text);

const channelLink = (name) => link({ kind: "CHANNEL", name });

const state = (c) => h("b.state", { "data-state": c.state }, c.stateText);

function rate(way, flow) {
  return flow && h(`p.figure.rate.${way}`, {},
    h("span", {}, h("b", {}, `${rounded(flow.eventRate)}/s`), ` ${way} `, h("small", {}, `${bytes(flow.byteRate)}/s`)),
    chart(flow.history, `Events ${way} a second`));
}

const total = (way, flow) => flow && h(`span.${way}`, {}, `${count(flow.events, "event")} ${way}, ${bytes(flow.bytes)} `);

function backlog(held, now) {
  return [
    h("p.figure.backlog", {},
      h("span", {}, h("b", {}, number(held.events)), " held ", h("small", {}, bytes(held.bytes))),
      chart(held.history, "Events held")),
    held.limit && h("meter", { value: held.fill, "aria-label": `Share of ${held.limit} in use` }),
    held.fillText && h("p.fill", {}, held.fillText),
    held.trend && h("p.trend", {}, held.trend),
    // The line is always there, or the rows below a busy channel would jump up and down.
    h("p.oldest", {}, "oldest event: ", held.oldest ? moment(held.oldest, now) : held.events ? "unknown" : "none"),
  ];
}

function fileGroup({ name, matched, lagBytes, lagging }) {
  return h("li", {},
    h("b", {}, name), `: ${matched ? count(matched, "file") : "no file matches"}`, lagBytes > 0 && `, ${bytes(lagBytes)} behind`,
    lagging && h("ul", {}, lagging.map((file) => h("li", {}, h("samp", {}, file.path), " ", h("span", {}, bytes(file.bytes))))));
}

function fault({ message, at, past }, now) {
  return h("p.fault", { "data-past": !!past },
    h("b", {}, past ? "Past error" : "Error"), ", ", dated(at), " (", ago(at, now), "): ", h("samp", {}, message));
}

function wiring({ kind, channels = [], group, deadLetter }) {
  return [
    kind === "SOURCE" && channels.length > 1 && h("p.feeds", {}, "feeds ", channels.map((name, i) => [i > 0 && ", ", channelLink(name)])),
    group && h("p.group", {}, `in group ${group}`),
    deadLetter && h("p.dead-letter", {}, "dead letters go to ", channelLink(deadLetter)),
  ];
}

// metrics lists them only while they are open, since they would be most of the page.
function metrics(c) {
  const open = document.getElementById(idOf(c))?.querySelector("details[open]");
  return h("details", {},
    h("summary", { "aria-label": `Metrics of ${c.name}` }, "Metrics"),
    open && h("dl", {}, Object.entries(c.metrics).map(([name, value]) => [h("dt", {}, name), h("dd", {}, number(value))])));
}

export function card(c, now) {
  return h("article.component", { id: idOf(c), "data-level": c.level, tabindex: -1 },
    h("div.head", {},
      h("h4", {}, c.name, " ", h("small", {}, `${c.type} ${c.kind.toLowerCase()}`)),
      c.level && c.level !== "ok" && badge(c.level)),
    h("p.status", {}, state(c), " since ", moment(c.since, now)),
    c.backlog && backlog(c.backlog, now),
    rate("in", c.in),
    rate("out", c.out),
    c.fileGroups && h("ul.files", { "aria-label": "File groups" }, c.fileGroups.map(fileGroup)),
    c.notes && h("p.notes", {}, c.notes.join(" · ")),
    c.fault && fault(c.fault, now),
    wiring(c),
    h("p.totals", {}, total("in", c.in), total("out", c.out)),
    metrics(c));
}

// reference stands for a component whose card is in another row.
export function reference(c, what) {
  return h("p.reference", {}, what && `${what} of `, `${c.kind.toLowerCase()} `, link(c), " ", !what && state(c));
}
