// The story of one event: what happened, when, whether it is over, and its chart.

function valueText(value) {
  if (typeof value === "number") return figure(value);
  return typeof value === "string" ? value : JSON.stringify(value);
}

function factsOf(event) {
  const seconds = event.end_time - event.start_time;
  return [
    ["Rows", `${event.start}:${event.end}`],
    ["Window", seconds > 0 ? lengthText(seconds) : null],
    ["Score", event.score],
    ["Change", event.change],
    ["Channels", event.channels?.join(", ")],
    ["Rank", event.rank],
    // A novelty's likeness to normal running says nothing of how bad it is.
    ["Correlation", event.normal_neighbor ? null : event.correlation?.toFixed(3)],
    ["Distance", event.normal_neighbor ? null : event.distance],
    ["Scale", event.scale],
    ["Words", event.words?.join(" ")],
    ["Transform", event.transform],
    ...Object.entries(event.details ?? {}),
  ].filter(([, value]) => value != null);
}

// A report has no `times.now`: how long ago would be wrong by the time that it is read.
function timingOf(story) {
  const { event, received } = story;
  const isDated = styleOf(event.start_time) === "dates";
  const when = (x) => briefText(event, x) + (isDated && times.now ? `, ${agoText(times.now - x)}` : "");
  const raised = !isDated && times.now ? ` Raised ${agoText(times.now - received)}.` : "";
  const began = `Began at ${when(event.place.onset)}.${raised}`;
  const end = endOf(story);
  if (isOpen(story)) return `${began} ${times.now ? "It is not over." : "It was not over when the input ended."}`;
  if (!end) return began;
  return `${began} ${end.change === "unwatched" ? "Its watch ended" : "Ended"} at ${when(end.place.last)}.`;
}

// Return the number of the channel that fired first, or -1 if the event does not tell.
function firedChannel({ event, channel_names }) {
  const [channel = 0] = event.channels ?? [];
  return typeof channel === "number" ? channel : channel_names.indexOf(channel);
}

class Detail {
  constructor() {
    byId("detail-channel").addEventListener("input", () => this.draw());
    byId("together").querySelector("button").addEventListener("click", async () => {
      await address.change({ group: this.story.group, page: "", series: "", until: "" });
      byId("feed-card").scrollIntoView({ block: "nearest" });
    });
    this.clear();
  }

  // The chart is made when it is first needed, since it measures the page.
  get chart() {
    return (this.madeChart ??= new EventChart());
  }

  clear(heading = "", text = "What happened is told and drawn here.") {
    this.story = this.event = this.shown = null;
    byId("detail-empty").hidden = false;
    byId("detail-body").hidden = true;
    byId("detail").classList.toggle("idle", !heading);
    setText(byId("detail-empty").querySelector("strong"), heading || "No event chosen");
    setText(byId("detail-empty").querySelector("p"), text);
  }

  // `drawing` has the `samples` around the event, or says `why` it has none.
  show(story, drawing) {
    const { event, incident, together } = story;
    const isNew = event.id !== this.event?.id;
    Object.assign(this, { story, event, drawing });
    const timing = timingOf(story);
    if (!byId("timing").textContent.endsWith(timing) || isNew) byId("timing").replaceChildren(stateOf(story), timing);
    const shown = JSON.stringify([event.id, incident.length, together, story.template, story.channel_names, drawing]);
    if (shown === this.shown) return;
    this.shown = shown;
    byId("detail-empty").hidden = true;
    byId("detail-body").hidden = false;
    byId("detail").classList.remove("idle");
    byId("detail").style = kindStyle(event.kind);
    setText(byId("detail-series"), event.series);
    byId("detail-rule").replaceChildren(...kindAndRule(event));
    setText(byId("sentence"), event.sentence);
    byId("together").hidden = together < 2;
    setText(byId("together").firstChild, `It broke together with ${counted(together - 1, "other series", "other series")}.`);
    const fact = ([name, value]) =>
      element("div", {}, element("dt", {}, name), element("dd", {}, valueText(value)));
    byId("facts").replaceChildren(...factsOf(event).map(fact));
    byId("incident").hidden = incident.length < 2;
    byId("incident").replaceChildren(...incident.map((each) => this.incidentItem(each)));
    const channels = drawing.samples?.channels.length ?? event.values?.[0]?.length ?? 1;
    setChannels(byId("detail-channel"), channels, story.channel_names);
    // The samples, and after a restart the channels' names, may come later than the event.
    const fired = Math.min(Math.max(firedChannel(story), 0), channels - 1);
    if (isNew || fired !== this.fired) byId("detail-channel").selectedIndex = this.fired = fired;
    this.draw();
  }

  incidentItem(event) {
    const href = `#event=${encodeURIComponent(event.id)}`;
    const link = element("a", event.id === this.event.id ? { href, "aria-current": "true" } : { href }, briefText(event, event.place.last));
    return element("li", {}, link, event.sentence);
  }

  draw() {
    const { story, drawing: { samples, why } } = this;
    const isDrawn = Boolean(samples || story.event.values?.length);
    byId("detail-chart").hidden = !isDrawn;
    if (!isDrawn) return byId("legend").replaceChildren(why);
    const select = byId("detail-channel");
    const keys = this.chart.draw(story, samples, +select.value, select.length === 1 || +select.value === firedChannel(story));
    byId("legend").replaceChildren(
      ...Object.entries(keys).filter(([, label]) => label).map(([name, label]) => element("span", { class: `key ${name}` }, label)),
      samples ? "" : element("span", {}, `${why} Its own values are spaced evenly.`),
    );
  }
}
