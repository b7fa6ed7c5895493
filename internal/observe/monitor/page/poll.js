// A worker that asks the agent for its report. Unlike a page's, its timers keep their pace in a background tab.

async function ask() {
  try {
    const response = await fetch("status", { signal: AbortSignal.timeout(5000) });
    if (!response.ok) return { failure: `The answer is HTTP ${response.status}.` };
    const report = await response.json().catch(() => null);
    return report?.verdict ? { report } : { failure: "The answer is not a report." };
  } catch (error) {
    return { failure: error.name === "TimeoutError" ? "Requests time out." : "The connection fails." };
  }
}

const poll = async () => postMessage(await ask());

// The page says when it has taken an answer, so that none pile up before a page that is busy or frozen.
onmessage = () => setTimeout(poll, 1000);
poll();
