// The report's zoomable chart of a series, with its events marked.

const COLUMNS = 1500; // about as many as the chart has pixels
const MOST_MARKS = 2000;

const spanOf = ({ place }) => [place.onset, place.last];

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
    const chart = (this.chart = new Chart(byId("series-chart")));
    this.bands = chart.layer("vstrip", ["x0", "x1", "fill_color", "fill_alpha"], { line_color: null });
    this.line = chart.layer("line", ["x", "y"], { line_width: 1.1, line_join: "round" }, (c) => ({ line_color: c.trace }));
    this.alone = chart.layer("scatter", ["x", "y"], { size: 3, line_color: null }, (c) => ({ fill_color: c.trace }));
    this.marks = chart.layer("scatter", ["x", "y", "size", "fill_color"], { marker: "inverted_triangle", line_color: null });
    this.dragged = chart.layer("vstrip", ["x0", "x1"], { fill_alpha: 0.2, line_color: null }, (c) => ({ fill_color: c.accent }));
    chart.x.change.connect(() => this.redraw());
    darkness.addEventListener("change", () => this.redraw());
    chart.listen({
      onTap: (x) => {
        const away = (event) => Math.max(spanOf(event)[0] - x, x - spanOf(event)[1], 0);
        const [nearest] = this.events.toSorted((a, b) => away(a) - away(b));
        if (nearest && away(nearest) < (chart.x.end - chart.x.start) / 50) onPick(nearest);
      },
      onDrag: (span, done) => {
        this.dragged.data = stripOf(done ? null : span);
        if (done && span) this.look((span[0] + span[1]) / 2, span[1] - span[0]);
      },
    });
    // A plain wheel scrolls the page. A pinch on a touchpad comes as a wheel with Ctrl.
    chart.host.addEventListener("wheel", (wheel) => {
      if (!wheel.ctrlKey || !chart.view) return;
      wheel.preventDefault();
      const [{ start, end }, x, zoom] = [chart.x, chart.xOf(wheel), wheel.deltaY > 0 ? 1.25 : 0.8];
      this.look(x + ((start + end) / 2 - x) * zoom, (end - start) * zoom);
    });
    byId("series-channel").addEventListener("input", () => this.redraw());
    byId("series-chart").addEventListener("keydown", (press) => {
      if (!press.ctrlKey && !press.metaKey && !press.altKey && this.move(press.key)) press.preventDefault();
    });
    for (const tool of document.querySelectorAll("[data-move]")) {
      tool.addEventListener("click", () => this.move(tool.dataset.move));
    }
  }

  show(series, events, channelNames) {
    const changed = series !== this.series;
    Object.assign(this, { series, events });
    if (changed) {
      const [first, last] = [series.x[0], series.x.at(-1)];
      this.chart.useStyle(styleOf(series.timed ? last : null));
      this.whole = last > first ? padded([first, last], 0.004) : [first - 1, last + 1];
      this.narrowest = Math.min(8 * series.run * series.step, this.whole[1] - this.whole[0]);
      byId("series-name").textContent = series.name;
      setChannels(byId("series-channel"), series.channels.length, channelNames);
      this.chart.x.setv({ start: this.whole[0], end: this.whole[1] });
      this.chart.show();
    }
    this.redraw();
  }

  get isZoomed() {
    const { start, end } = this.chart.x;
    return Boolean(this.series) && end - start < 0.999 * (this.whole[1] - this.whole[0]);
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
    const [start, end] = spanOf(event);
    this.look((start + end) / 2, Math.max(8 * (end - start), 8 * this.narrowest));
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.draw();
    });
  }

  draw() {
    const { series, chart } = this;
    const { start, end } = chart.x;
    const values = series.channels[+byId("series-channel").value];
    const begin = Math.max(firstAtLeast(series.x, start) - 1, 0);
    const stop = Math.min(firstAtLeast(series.x, end) + 1, values.length);
    const rows = extremes(values, begin, stop, COLUMNS);
    const [x, y] = [rows.map((at) => series.x[at]), rows.map((at) => values[at])];
    this.line.data = { x, y };
    this.alone.data = lonePoints(x, y);
    const [low, high] = padded(extent(y), 0.05, 0.14);
    chart.y.setv({ start: low, end: high });

    const visible = this.events.filter((event) => spanOf(event)[1] >= start && spanOf(event)[0] <= end);
    const placeOf = (event) => `${event.kind} ${Math.round(((spanOf(event)[0] - start) / (end - start)) * MOST_MARKS)}`;
    const marked = [...new Map(visible.map((event) => [event === this.chosen ? "" : placeOf(event), event])).values()];
    const [spans, colors] = [marked.map(spanOf), palette()];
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

    const ends = [Math.max(start, series.x[0]), Math.min(end, series.x.at(-1))];
    const range = ends.map((each) => timeText(ends[1] - ends[0] > 100 ? Math.round(each) : each, chart.style));
    const thinning = series.run > 2 ? ` · lowest and highest of every ${whole(series.run)} points` : "";
    setText(byId("series-view"), `${range.join(" to ")} · ${counted(visible.length, "event")}${thinning}`);
  }
}
