// Numbers, sizes and times as a person reads them.

import { h } from "./element.js";

export const number = new Intl.NumberFormat("en", { maximumFractionDigits: 2 }).format;
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
const twoDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 }).format;

// rounded never makes a trickle read as 0.
export const rounded = (value) => value < 10 ? twoDigits(value) : whole(value);

export const count = (value, noun) => `${whole(value)} ${noun}${value === 1 ? "" : "s"}`;

export function bytes(value) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  while (value >= 999.5 && units.length > 1) {
    value /= 1000;
    units.shift();
  }
  return `${rounded(value)} ${units[0]}`;
}

export function span(milliseconds) {
  const seconds = Math.max(0, milliseconds / 1000);
  const [size, unit] = [[86400, "days"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

const timeOfDay = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" }).format;
const day = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" }).format;
const zoned = new Intl.DateTimeFormat("en-GB", { timeStyle: "long" }).format;

const time = (at, text) => h("time", { datetime: new Date(at).toISOString() }, text);

export const dated = (at) => time(at, `${day(new Date(at))} ${timeOfDay(new Date(at))}`);

export const withZone = (at) => time(at, zoned(new Date(at)));

// clock is a time in the browser's zone, with its date unless that is today's.
export function clock(at, now) {
  const today = new Date(at).toDateString() === new Date(now).toDateString();
  return today ? time(at, timeOfDay(new Date(at))) : dated(at);
}

export const ago = (at, now) => h("span.age", {}, `${span(now - Date.parse(at))} ago`);

export const moment = (at, now) => [clock(at, now), " (", ago(at, now), ")"];
