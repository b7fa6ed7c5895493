// Keeps the page and its tab up to date. The agent does the judging and writes the sentences.

import { h } from "./element.js";
import { flows } from "./flows.js";
import { patch } from "./patch.js";
import { problems } from "./problems.js";
import { about, lost, showInTab, verdict } from "./verdict.js";

// report is the last one received, and failure says why there has been none since.
let report, receivedAt, failure;

function page() {
  if (!report) return lost(failure);
  // Ages go by the agent's clock, which the browser's need not match.
  const now = Date.parse(report.now) + (failure ? Date.now() - receivedAt : 0);
  return [
    failure && lost(failure, report, now),
    about(report, now),
    h("main", { "data-old": !!failure }, verdict(report, !!failure), problems(report, now), flows(report, now)),
  ];
}

function draw() {
  if (document.hidden || !(report || failure)) return;
  const complete = patch(document.getElementById("page"), h("div", { id: "page" }, page()));
  document.getElementById("held").hidden = complete;
}

const poller = new Worker("poll.js");
poller.onmessage = ({ data }) => {
  poller.postMessage("taken");
  failure = data.failure;
  if (!failure) [report, receivedAt] = [data.report, Date.now()];
  showInTab(report, !!failure);
  draw();
};
document.addEventListener("visibilitychange", draw);
document.addEventListener("toggle", draw, { capture: true });
