// A small chart of the last minutes. Every chart has the same time axis, with now at the right, and starts from zero.

import { svg } from "./element.js";
import { rounded } from "./format.js";

// The agent keeps 60 samples, of 5 s each.
const [width, height] = [60, 20];
export const chartMinutes = (width * 5) / 60;

export function chart(history = [], what) {
  const peak = Math.max(0, ...history);
  const start = width - history.length;
  const steps = history.map((value) => `V${(height * (1 - value / (peak || 1))).toFixed(1)}h1`).join("");
  return svg("svg.chart", { role: "img", viewBox: `0 -1 ${width} ${height + 2}`, preserveAspectRatio: "none" },
    svg("title", {}, `${what} in the last ${chartMinutes} minutes: at most ${rounded(peak)}`),
    svg("path.axis", { d: `M0 ${height}H${width}` }),
    history.length > 0 && svg("path.area", { d: `M${start} ${height}${steps}V${height}` }));
}
