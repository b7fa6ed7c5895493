// How each of the agent's levels is shown. "lost" is the page's own, for an agent that does not answer.

import { h } from "./element.js";

export const levels = {
  ok: { rank: 0, word: "OK", mark: "✓", color: "#16794a" },
  note: { rank: 0, word: "Note", mark: "i", color: "#2563b0" },
  warning: { rank: 1, word: "Warning", mark: "!", color: "#b36a00" },
  critical: { rank: 2, word: "Critical", mark: "✕", color: "#c22a2a" },
  lost: { word: "No answer", mark: "?", color: "#5d6775" },
};

export function badge(level) {
  const { word, mark } = levels[level];
  return h("strong.badge", { "data-level": level }, h("span", { "aria-hidden": true }, `${mark} `), word);
}
