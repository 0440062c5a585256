// The report: every series and its events, from the numbers in this file.

const SKETCH_COLUMNS = 36;

async function unpack(id) {
  const packed = await fetch(`data:;base64,${byId(id).textContent}`);
  return new Response(packed.body.pipeThrough(new DecompressionStream("gzip")));
}

const sketched = (values) => extremes(values, 0, values.length, SKETCH_COLUMNS).map((at) => values[at]);

function seriesRow(series) {
  return element(
    "div",
    { class: "row" },
    sketch(sketched(series.channels[0])),
    nameOf(series.name, "name"),
    element("span", { class: "quiet" }, `${counted(series.events, "event")} · ${counted(series.points, "point")}`),
  );
}

function groupedBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) groups.get(keyOf(item))?.push(item) ?? groups.set(keyOf(item), [item]);
  return groups;
}

const seriesIn = (stories) => new Set(stories.map(({ event }) => event.series)).size;

class ReportPage {
  seriesLimit = PAGE_ROWS;

  constructor(facts, numbers) {
    Object.assign(this, { facts, numbers });
    times.style = facts.time_style;
    this.series = new Map(facts.series.map((each) => [each.name, { ...each, ...this.samplesAt(each) }]));
    this.ranked = [...this.series.values()].sort((a, b) => b.events - a.events);
    this.rules = new Map(facts.rules.map((rule) => [rule.name, rule]));
    const incidents = groupedBy(facts.events.map(({ event }) => event), (event) => event.incident);
    this.stories = facts.events
      .map((story) => ({ ...story, incident: story.event.incident ? incidents.get(story.event.incident) : [] }))
      .sort((a, b) => isOpen(b) - isOpen(a) || a.event.place.onset - b.event.place.onset);
    this.byId = new Map(this.stories.map((story) => [story.event.id, story]));
    this.groups = groupedBy(this.stories, (story) => story.group);
    this.kinds = [...new Set([...facts.kinds, ...this.stories.map(({ event }) => event.kind)])];

    this.detail = new Detail();
    this.feed = new EventList();
    this.chart = new SeriesChart((event) => address.change({ event: event.id, chart: "" }, "mark"));
    this.list = new Chooser(byId("series-list"), { keyOf: (each) => each.name, build: seriesRow, onChoose: (each) => this.chooseSeries(each) });
    byId("series-search").addEventListener("input", () => this.drawList());
    byId("series-more").addEventListener("click", () => this.drawList((this.seriesLimit += PAGE_ROWS)));
    for (const [id, step] of [["feed-back", -PAGE_ROWS], ["feed-on", PAGE_ROWS]]) {
      byId(id).addEventListener("click", () => address.change({ event: this.rows[this.firstRow + step][0].event.id }, "page"));
    }
    byId("locate").addEventListener("click", () => {
      this.chart.zoomTo(this.detail.event);
      byId("series-main").scrollIntoView({ block: "nearest" });
    });
    this.drawFacts();
    address.onChange = (how) => this.follow(how);
    this.follow("link");
  }

  samplesAt({ offset, size, channels }) {
    const column = (at) => this.numbers.subarray(offset + at * size, offset + (at + 1) * size);
    return { x: column(0), channels: Array.from({ length: channels }, (_, at) => column(at + 1)) };
  }

  drawFacts() {
    const { title, rules, events, total, ending, resumed, warnings } = this.facts;
    const [points, raised] = ["points", "events"].map((name) => this.ranked.reduce((sum, each) => sum + each[name], 0));
    document.title = `${title} · streamsim report`;
    byId("title").textContent = title;
    byId("totals").textContent = [counted(points, "point"), `${whole(this.series.size)} series`, counted(raised, "event")].join(" · ");
    byId("series-card").hidden = !this.series.size;
    byId("series-card").classList.toggle("single", this.series.size === 1);
    byId("rules-count").textContent = whole(rules.length);
    for (const rule of rules) byId("rules").append(ruleItem(rule, element("span", { class: "rate" }, counted(rule.events, "event"))));
    setLines(byId("banner"), [
      ending && ending.how !== "finished" && `This report covers only part of the input. ${ending.why}`,
      resumed && "This run went on from earlier points, which this report does not cover.",
      events.length < total && `This report holds ${whole(events.length)} of the run's ${whole(total)} events.`,
    ].filter(Boolean));
    setLines(byId("failures"), warnings);
  }

  // The series that is drawn is always listed.
  drawList() {
    const part = byId("series-search").value.trim().toLowerCase();
    const found = this.ranked.filter((each) => each.name.toLowerCase().includes(part));
    const [shown, { series }] = [found.slice(0, this.seriesLimit), this.chart];
    this.list.show(!series || part || shown.includes(series) ? shown : [series, ...shown]);
    this.list.mark(series?.name);
    byId("series-count").textContent = (part ? `${whole(found.length)} of ` : "") + whole(this.series.size);
    byId("series-more").hidden = found.length <= this.seriesLimit;
  }

  // An incident's end is told with its beginning, so it has no row unless it is asked for.
  applyFilter() {
    const { filter } = this.feed;
    if (JSON.stringify(filter) === this.filtered) return;
    this.filtered = JSON.stringify(filter);
    const { rule, series = "", kind, group } = filter;
    const isListed = ({ event, incident }) => (kind ? event.kind === kind : event.kind !== "resolved" || incident.length < 2);
    this.passing = this.stories.filter((story) =>
      isListed(story) && [undefined, story.event.rule].includes(rule) && [undefined, story.group].includes(group)
      && story.event.series.toLowerCase().includes(series.toLowerCase()));
    this.rows = [...groupedBy(this.passing, this.feed.keyOf).values()];
  }

  // Bring the charts, the lists and the detail into line with the address.
  follow(how) {
    this.feed.setChoices([...this.rules.keys()], this.kinds);
    this.applyFilter();
    const id = address.get("event");
    if (!id && this.rows.length && (how === "filter" || !address.get("chart"))) return address.change({ event: this.rows[0][0].event.id, chart: "" });
    const story = this.byId.get(id);
    const chosen = story && this.told(story, this.groups.get(story.group));
    if (!story) this.detail.clear(...(id ? ["This event cannot be shown", "It is not in this report."] : []));
    else this.detail.show(chosen, { samples: story.samples && this.samplesAt(story.samples), why: "The points around it are not in this report." });
    this.drawFeed(chosen);
    this.drawSeries(story?.event, how);
    if (how === "click") byId("detail").scrollIntoView({ block: "nearest" });
  }

  told(story, members) {
    const { event, samples } = story;
    const rule = this.rules.get(event.rule);
    const values = samples && (event.incident || !event.values) ? this.samplesAt(samples).channels[0] : channelOf(event.values, 0);
    const sketch = values.length ? sketched(values) : [];
    return { ...story, sketch, together: seriesIn(members), template: story.released ? null : rule?.template, channel_names: rule?.channel_names ?? [] };
  }

  // The page of the list is the one that has the chosen event.
  drawFeed(chosen) {
    const { feed, rows } = this;
    const at = chosen ? rows.findIndex(([story]) => feed.keyOf(story) === feed.keyOf(chosen)) : 0;
    const first = (this.firstRow = Math.max(at - (at % PAGE_ROWS), 0));
    const shown = rows.slice(first, first + PAGE_ROWS).map((members) => this.told(members[0], members));
    feed.present(shown, chosen, ["No events", "No rule fired on these points."]);
    feed.reveal();
    byId("feed-count").textContent = whole(this.passing.length);
    byId("pages").hidden = rows.length <= PAGE_ROWS;
    byId("feed-note").textContent = `${whole(first + 1)} to ${whole(first + shown.length)} of ${whole(rows.length)}`;
    byId("feed-back").disabled = !first;
    byId("feed-on").disabled = first + PAGE_ROWS >= rows.length;
  }

  // A chart that is zoomed in follows the chosen event.
  drawSeries(event, how) {
    const { chart } = this;
    const series = this.series.get(event?.series ?? address.get("chart")) ?? chart.series ?? this.ranked[0];
    const isOwn = Boolean(series) && series.name === event?.series;
    const follows = isOwn && chart.isZoomed && event !== chart.chosen && !["mark", "series"].includes(how);
    byId("locate").disabled = !isOwn;
    chart.chosen = event;
    if (series) chart.show(series, this.eventsOf(series), this.facts.channel_names);
    if (follows) chart.zoomTo(event);
    this.drawList();
  }

  eventsOf(series) {
    return this.passing.map(({ event }) => event).filter((event) => event.series === series.name);
  }

  chooseSeries(series) {
    const [event] = this.eventsOf(series);
    address.change({ event: event?.id, chart: !event && series.name }, "series");
  }
}

const report = (async () => {
  const [facts, numbers] = await Promise.all([unpack("data-facts"), unpack("data-numbers")]);
  return new ReportPage(await facts.json(), new Float64Array(await numbers.arrayBuffer()));
})();
