// The report: a zoomable chart of each series, with its events marked.

const COLUMNS = 1500; // about as many as the chart has pixels
const MOST_MARKS = 2000;

async function unpack(id) {
  const packed = await fetch(`data:;base64,${byId(id).textContent}`);
  return new Response(packed.body.pipeThrough(new DecompressionStream("gzip")));
}

function firstAtLeast(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

// Return the indexes of the lowest, the highest and one missing value in each of some columns.
function extremes(y, begin, end, columns) {
  const kept = new Set([begin]);
  const width = Math.ceil((end - begin) / columns);
  for (let from = begin; from < end; from += width) {
    let [low, high, gap] = [from, from, from];
    for (let at = from; at < Math.min(from + width, end); at++) {
      if (Number.isNaN(y[at])) gap = at;
      else {
        if (!(y[at] >= y[low])) low = at;
        if (!(y[at] <= y[high])) high = at;
      }
    }
    for (const at of [low, high, gap].sort((a, b) => a - b)) kept.add(at);
  }
  return [...kept.add(end - 1)];
}

class SeriesChart {
  constructor(onPick) {
    const tools = [new Bokeh.BoxZoomTool({ dimensions: "width" }), new Bokeh.WheelZoomTool({ dimensions: "width", maintain_focus: false })];
    const chart = (this.chart = new Chart(byId("series-chart"), tools));
    chart.plot.toolbar.setv({ active_drag: tools[0], active_scroll: tools[1] });
    this.bands = chart.layer("vstrip", ["x0", "x1", "fill_color", "fill_alpha"], { line_color: null });
    this.line = chart.layer("line", ["x", "y"], { line_width: 1.1, line_join: "round" }, (c) => ({ line_color: c.trace }));
    this.alone = chart.layer("scatter", ["x", "y"], { size: 3, line_color: null }, (c) => ({ fill_color: c.trace }));
    this.marks = chart.layer("scatter", ["x", "y", "size", "fill_color"], { marker: "inverted_triangle", line_color: null });
    chart.x.change.connect(() => this.redraw());
    darkness.addEventListener("change", () => this.redraw());
    chart.plot.on_event("tap", ({ x }) => {
      const away = (event) => Math.max(this.spanOf(event)[0] - x, x - this.spanOf(event)[1], 0);
      const [nearest] = this.events.toSorted((a, b) => away(a) - away(b));
      if (nearest && away(nearest) < (chart.x.end - chart.x.start) / 50) onPick(nearest);
    });
    byId("series-channel").addEventListener("input", () => this.redraw());
    byId("series-chart").addEventListener("keydown", (press) => {
      if (!press.ctrlKey && !press.metaKey && !press.altKey && this.move(press.key)) press.preventDefault();
    });
    for (const tool of document.querySelectorAll("[data-move]")) {
      tool.addEventListener("click", () => this.move(tool.dataset.move));
    }
  }

  show(series, events) {
    const changed = series !== this.series;
    Object.assign(this, { series, events });
    if (changed) {
      this.unit = this.chart.useDates(series.timed && isDate(series.x[0]));
      const [first, last] = [series.x[0] * this.unit, series.x.at(-1) * this.unit];
      this.whole = last > first ? padded([first, last], 0.004) : [first - this.unit, last + this.unit];
      this.narrowest = Math.min(1, (8 * series.run) / series.points) * (this.whole[1] - this.whole[0]);
      byId("series-name").textContent = series.name;
      setChannels(byId("series-channel"), series.channels.length);
      this.chart.x.setv({ bounds: this.whole, start: this.whole[0], end: this.whole[1] });
      this.chart.show();
    }
    this.redraw();
  }

  spanOf(event) {
    const span = this.series.timed ? [event.start_time, event.end_time] : [event.start, event.end - 1];
    return span.map((end) => end * this.unit);
  }

  look(middle, width) {
    const [first, last] = this.whole;
    width = Math.min(Math.max(width, this.narrowest), last - first);
    const start = Math.min(Math.max(middle - width / 2, first), last - width);
    this.chart.x.setv({ start, end: start + width });
  }

  move(key) {
    const moves = { "+": [0, 0.5], "=": [0, 0.5], "-": [0, 2], 0: [0, 1e30], ArrowLeft: [-0.4, 1], ArrowRight: [0.4, 1] };
    if (!(key in moves)) return false;
    const [{ start, end }, [shift, zoom]] = [this.chart.x, moves[key]];
    this.look((start + end) / 2 + shift * (end - start), zoom * (end - start));
    return true;
  }

  zoomTo(event) {
    const [start, end] = this.spanOf(event);
    this.look((start + end) / 2, Math.max(8 * (end - start), 8 * this.narrowest));
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.draw();
    });
  }

  draw() {
    const { series, unit, chart } = this;
    const { start, end } = chart.x;
    const values = series.channels[+byId("series-channel").value];
    const begin = Math.max(firstAtLeast(series.x, start / unit) - 1, 0);
    const stop = Math.min(firstAtLeast(series.x, end / unit) + 1, values.length);
    const rows = extremes(values, begin, stop, COLUMNS);
    const [x, y] = [rows.map((at) => series.x[at] * unit), rows.map((at) => values[at])];
    this.line.data = { x, y };
    // A line cannot show a point that has a gap on both sides.
    const isAlone = (_, at) => !Number.isFinite(y[at - 1]) && !Number.isFinite(y[at + 1]);
    this.alone.data = { x: x.filter(isAlone), y: y.filter(isAlone) };
    const [low, high] = padded(extent(y), 0.05, 0.14);
    chart.y.setv({ start: low, end: high });

    const visible = this.events.filter((event) => this.spanOf(event)[1] >= start && this.spanOf(event)[0] <= end);
    const placeOf = (event) => `${event.kind} ${Math.round(((this.spanOf(event)[0] - start) / (end - start)) * MOST_MARKS)}`;
    const marked = [...new Map(visible.map((event) => [event === this.chosen ? "" : placeOf(event), event])).values()];
    const [spans, colors] = [marked.map((event) => this.spanOf(event)), palette()];
    const fill_color = marked.map((event) => colors.kinds.get(event.kind));
    this.bands.data = {
      x0: spans.map((span) => span[0]),
      x1: spans.map((span) => span[1]),
      fill_color,
      fill_alpha: marked.map((event) => (event === this.chosen ? 0.3 : 0.12)),
    };
    this.marks.data = {
      x: spans.map((span) => (span[0] + span[1]) / 2),
      y: marked.map(() => high - (high - low) * 0.04),
      size: marked.map((event) => (event === this.chosen ? 15 : 9)),
      fill_color,
    };

    const ends = [Math.max(start / unit, series.x[0]), Math.min(end / unit, series.x.at(-1))];
    const range = series.timed
      ? ends.map((seconds) => timeText(ends[1] - ends[0] > 100 ? Math.round(seconds) : seconds))
      : ends.map((row) => `row ${whole(Math.round(row))}`);
    const thinning = series.run > 2 ? ` · lowest and highest of every ${whole(series.run)} points` : "";
    setText(byId("series-view"), `${range.join(" to ")} · ${counted(visible.length, "event")}${thinning}`);
  }
}

function seriesRow(series) {
  const [values] = series.channels;
  return element(
    "div",
    { class: "row" },
    sketch(extremes(values, 0, values.length, 36).map((at) => values[at])),
    nameOf(series.name, "name clip"),
    element("span", { class: "quiet clip" }, `${counted(series.events, "event")} · ${counted(series.points, "point")}`),
  );
}

class ReportPage {
  seriesLimit = PAGE_ROWS;

  constructor(facts, numbers) {
    this.facts = facts;
    this.series = new Map(facts.series.map((each) => {
      const column = (at) => numbers.subarray(each.offset + at * each.size, each.offset + (at + 1) * each.size);
      const channels = Array.from({ length: each.channels }, (_, at) => column(at + 1));
      return [each.name, { ...each, x: column(0), channels }];
    }));
    this.ranked = [...this.series.values()].sort((a, b) => b.events - a.events);
    this.detail = new Detail();
    this.feed = new EventList((row, how) => this.choose(row.event, how), () => this.drawFeed());
    this.chart = new SeriesChart((event) => this.feed.choose({ event }, "mark"));
    this.list = new Chooser(byId("series-list"), { keyOf: (each) => each.name, build: seriesRow, onChoose: (each) => this.chooseSeries(each) });
    byId("series-search").addEventListener("input", () => this.drawList());
    byId("series-more").addEventListener("click", () => this.drawList((this.seriesLimit += PAGE_ROWS)));
    byId("locate").addEventListener("click", () => {
      this.chart.zoomTo(this.detail.event);
      byId("series-main").scrollIntoView({ block: "nearest" });
    });
    this.drawFacts();
    this.drawList();
    this.drawFeed();
    if (this.ranked.length) this.list.choose(this.ranked[0]);
  }

  drawFacts() {
    const { title, rules, kinds, events, total } = this.facts;
    const points = this.ranked.reduce((sum, each) => sum + each.points, 0);
    document.title = `${title} · streamsim report`;
    byId("title").textContent = title;
    byId("totals").textContent = [counted(points, "point"), `${whole(this.series.size)} series`, counted(total, "event")].join(" · ");
    byId("series-card").hidden = !this.series.size;
    byId("series-card").classList.toggle("single", this.series.size === 1);
    byId("series-count").textContent = whole(this.series.size);
    byId("rules-count").textContent = whole(rules.length);
    for (const rule of rules) byId("rules").append(ruleItem(rule, element("span", { class: "rate" }, counted(rule.events, "event"))));
    this.feed.setChoices(rules.map((rule) => rule.name), [...kinds, ...events.map((event) => event.kind)]);
    byId("banner").hidden = events.length === total;
    byId("banner").textContent = `This report holds ${whole(events.length)} of the run's ${whole(total)} events.`;
  }

  drawList() {
    const part = byId("series-search").value.trim().toLowerCase();
    const found = this.ranked.filter((each) => each.name.toLowerCase().includes(part));
    this.list.show(found.slice(0, this.seriesLimit));
    byId("series-count").textContent = (part ? `${whole(found.length)} of ` : "") + whole(this.series.size);
    byId("series-more").hidden = found.length <= this.seriesLimit;
  }

  drawFeed() {
    const { rule, series, kind } = this.feed.filter;
    this.passing = this.facts.events.filter((event) =>
      ["", event.rule].includes(rule) && ["", event.kind].includes(kind) && event.series.toLowerCase().includes(series.toLowerCase()));
    const rows = this.passing.slice(0, this.feed.limit).map((event) => ({ event }));
    this.feed.present(rows, rows.length < this.passing.length, ["No events", "No rule fired on this input."]);
    byId("feed-count").textContent = whole(this.passing.length);
    if (this.chart.series) this.showSeries(this.chart.series);
  }

  showSeries(series) {
    this.list.mark(series.name);
    this.chart.show(series, this.passing.filter((event) => event.series === series.name));
  }

  chooseSeries(series) {
    this.showSeries(series);
    if (this.chart.events.length) this.feed.choose({ event: this.chart.events[0] });
  }

  choose(event, how) {
    const rule = this.facts.rules.find((each) => each.name === event.rule);
    const series = this.series.get(event.series);
    this.detail.show(event, rule?.template, "This event's shape was left out to keep the report small.");
    byId("locate").disabled = !series;
    this.chart.chosen = event;
    if (series) this.showSeries(series);
    if (how === "click") byId("detail").scrollIntoView({ block: "nearest" });
  }
}

const report = (async () => {
  const [facts, numbers] = await Promise.all([unpack("data-facts"), unpack("data-numbers")]);
  return new ReportPage(await facts.json(), new Float64Array(await numbers.arrayBuffer()));
})();
