// The live page's status: how old its newest point is, what was lost, and why a watch has ended.

const ENDINGS = { finished: ["ended", "Input ended"], stopped: ["ended", "Stopped"], failed: ["failed", "Failed"] };
const BEHIND_SECONDS = 120; // by which the newest point's own time must lag, to be worth a mention

function setStatus(state, label, ...banner) {
  byId("status").dataset.state = state;
  setText(byId("status"), label);
  setLines(byId("banner"), banner);
  document.body.classList.toggle("stale", banner.length > 0);
}

function ageText({ input, now }) {
  if (!input?.any) return input ? "No points yet" : "";
  const isBehind = styleOf(input.time) === "dates" && now - input.time > input.age + BEHIND_SECONDS;
  return `Last point ${agoText(input.age)}${isBehind ? `, dated ${agoText(now - input.time)}` : ""}`;
}

function showStatus(server) {
  const { ended, problem, input, warnings } = server;
  setText(byId("age"), ageText(server));
  setLines(byId("failures"), warnings);
  if (ended) setStatus(...ENDINGS[ended.how], ...(ended.how === "finished" ? [] : [ended.why]));
  else if (problem) setStatus("waiting", "Waiting", `${problem}.`);
  else if (input?.quiet) setStatus("waiting", "No data", `No point has come for ${lengthText(Math.round(input.age))}.`);
  else if (warnings.length) setStatus("waiting", "Live, with warnings");
  else setStatus("live", "Live");
}

// `server` is the last answer, if there was one. A watch that has said why it ended is not lost.
function showDisconnected(error, { ended }, answeredAt) {
  const since = answeredAt ? ` This is the page as of ${timeText(Math.floor(answeredAt / 1000), "dates")}.` : "";
  const words = `${error.message}${since} Trying again.`;
  setText(byId("age"), "");
  if (ended) setStatus(...ENDINGS[ended.how], ended.why, words);
  else setStatus("lost", "Disconnected", words);
}
