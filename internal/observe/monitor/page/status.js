// Names and errors come from users and peers, so they only ever go into textContent.
"use strict";

const throughput = { SOURCE: "EventAcceptedCount", CHANNEL: "EventTakeSuccessCount", SINK: "EventDrainSuccessCount" };
const losses = { EventDropCount: "lost", EventLostCount: "lost from files", LostByteCount: "bytes lost", EventUnroutedCount: "unrouted", EventOptionalDropCount: "optional copies dropped", EventDeadLetterCount: "dead letters" };
const wholeNumber = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
const byId = (id) => document.getElementById(id);

// cards holds, by "KIND.name", each component's element and its last reading.
const cards = new Map();

function span(milliseconds) {
  const seconds = Math.max(0, milliseconds / 1000);
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

function say(id, text, tone = "") {
  Object.assign(byId(id), { textContent: text, className: tone });
}

function showCard(component, now) {
  const key = `${component.kind}.${component.name}`;
  if (!cards.has(key)) {
    cards.set(key, { element: byId(component.kind).appendChild(byId("card").content.firstElementChild.cloneNode(true)) });
  }
  const card = cards.get(key);
  const { metrics, fault, kind } = component;
  const count = metrics[throughput[kind]] ?? 0;
  const rate = card.at === undefined ? undefined : Math.max(0, 1000 * (count - card.count) / (now - card.at));
  Object.assign(card, { component, count, rate, at: now });

  const fill = metrics.ChannelFillPercentage;
  const full = kind === "CHANNEL" && component.state === "running" && fill >= 90 && rate === 0;
  const notes = Object.entries(losses).filter(([name]) => metrics[name]).map(([name, label]) => `${wholeNumber(metrics[name])} ${label}`);
  if (component.group) notes.unshift(`group ${component.group}`);
  if (component.deadLetter) notes.push(`rejects go to ${component.deadLetter}`);

  const part = (selector) => card.element.querySelector(selector);
  card.element.className = full ? "blocked" : component.state;
  part(".name").textContent = component.name;
  part(".type").textContent = component.type;
  part(".state").textContent = full ? "full" : component.state;
  part(".rate").textContent = `${rate === undefined ? "–" : wholeNumber(rate)}/s`;
  part(".total").textContent = `${wholeNumber(count)} ${kind === "SOURCE" ? "in" : "out"}`;
  Object.assign(part("meter"), { hidden: kind !== "CHANNEL", value: fill ?? 0 });
  part(".fill").textContent = kind === "CHANNEL" ? `holds ${wholeNumber(metrics.ChannelSize)} of ${wholeNumber(metrics.ChannelCapacity)}` : "";
  part(".notes").textContent = notes.join(" · ");
  part(".fault").textContent = fault ? `${span(now - Date.parse(fault.at))} ago: ${fault.message}` : "";
  part("dl").replaceChildren(...Object.entries(metrics).flatMap(([name, value]) => [
    Object.assign(document.createElement("dt"), { textContent: name }),
    Object.assign(document.createElement("dd"), { textContent: wholeNumber(value) }),
  ]));
}

function wire(left, right, classes, drop = 24) {
  const [a, b] = [left.element, right.element];
  const [x1, y1, x2, y2] = [a.offsetLeft + a.offsetWidth, a.offsetTop + drop, b.offsetLeft, b.offsetTop + drop];
  const path = document.createElementNS(byId("wires").namespaceURI, "path");
  path.setAttribute("d", `M${x1},${y1} C${(x1 + x2) / 2},${y1} ${(x1 + x2) / 2},${y2} ${x2},${y2}`);
  path.setAttribute("class", classes);
  return path;
}

function showWires() {
  const channel = (name) => cards.get(`CHANNEL.${name}`);
  byId("wires").replaceChildren(...[...cards.values()].flatMap((card) => {
    const { kind, state, channels = [], deadLetter } = card.component;
    const tone = state === "running" && !card.rate ? "idle" : state;
    const wires = channels.map((name) => kind === "SOURCE" ? wire(card, channel(name), tone) : wire(channel(name), card, tone));
    return deadLetter ? [...wires, wire(channel(deadLetter), card, "idle dead-letter", 48)] : wires;
  }));
}

function show({ agent, version, phase, started, now: clock, reload, troubles, components = [] }) {
  const now = Date.parse(clock);
  document.title = `${agent} · flume-agent`;
  say("agent", agent);
  say("about", `${version} · up ${span(now - Date.parse(started))}`);
  if (troubles) say("verdict", troubles.join(" "), "bad");
  else if (phase !== "running") say("verdict", `The agent is ${phase}.`, "slow");
  else say("verdict", "Nothing is stuck.", "good");

  const reloaded = reload && `The last reload, ${span(now - Date.parse(reload.at))} ago,`;
  if (!reload) say("reload", "No reload since the start.");
  else if (reload.error) say("reload", `${reloaded} failed, and the previous configuration runs: ${reload.error}`, "bad");
  else say("reload", `${reloaded} succeeded.`);

  components.forEach((component) => showCard(component, now));
  for (const [key, card] of cards) {
    if (card.at !== now) {
      card.element.remove();
      cards.delete(key);
    }
  }
  showWires();
}

async function refresh() {
  try {
    show(await (await fetch("status", { signal: AbortSignal.timeout(5000) })).json());
    document.body.className = "";
  } catch (error) {
    say("verdict", `The agent does not answer: ${error.message}`, "bad");
    document.body.className = "stale";
  }
  setTimeout(refresh, 1000);
}

addEventListener("resize", showWires);
addEventListener("toggle", showWires, true);
refresh();
