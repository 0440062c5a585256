// The charts of Watch for this: the stretch to look for, and what a rule for it would have matched.

const STRETCH_MARGIN = 96; // samples on each side of the suggested stretch
const GRIP = 14; // pixels from an edge of the stretch, within which a drag moves that edge

// A series with some spans of it marked.
class SpanChart extends Chart {
  constructor(host, { line_width, ticks }) {
    super(host);
    this.strips = this.strip(0.14, 0.9, (c) => c.accent);
    this.series = this.line({ line_width }, (c) => c.trace);
    this.axes[1].ticker.desired_num_ticks = ticks;
  }

  draw(x, y, style) {
    this.series.data = { x, y };
    const [[start, end], [low, high]] = [padded(extent(x), 0.01), padded(extent(y), 0.08)];
    this.useStyle(style);
    this.x.setv({ start, end });
    this.y.setv({ start: low, end: high });
    this.show();
  }

  mark(spans) {
    this.strips.data = { x0: spans.map(([first]) => first), x1: spans.map(([, last]) => last) };
  }
}

// The stretch moves by a drag on the chart or by its two sliders. `onChange` is told when it rests.
class StretchPicker {
  x = [];

  constructor(onChange) {
    this.chart = new SpanChart(byId("stretch-chart"), { line_width: 1.2, ticks: 4 });
    this.sliders = [byId("stretch-first"), byId("stretch-last")];
    for (const slider of this.sliders) {
      slider.addEventListener("input", () => {
        const [first, last] = this.sliders.map((each) => each.valueAsNumber);
        const moved = this.x[slider.valueAsNumber];
        this.show((this.stretch = first <= last ? [this.x[first], this.x[last]] : [moved, moved]));
      });
      slider.addEventListener("change", onChange);
    }
    this.chart.listen({
      onDrag: (span, done, from, to) => {
        if (!span) return this.show(this.stretch);
        const dragged = this.dragged(from, to).map((x) => this.x[this.nearest(x)]);
        this.show(dragged.sort((a, b) => a - b));
        if (!done) return;
        this.stretch = dragged;
        onChange();
      },
    });
  }

  // A drag from an edge moves that edge. Any other draws a new stretch.
  dragged(from, to) {
    const pixels = (x) => this.chart.view.frame.x_scale.compute(x);
    const [toFirst, toLast] = this.stretch.map((edge) => Math.abs(pixels(edge) - pixels(from)));
    return [Math.min(toFirst, toLast) > GRIP ? from : this.stretch[toFirst < toLast ? 1 : 0], to];
  }

  nearest(x) {
    const after = Math.min(firstAtLeast(this.x, x), this.x.length - 1);
    return after && x - this.x[after - 1] < this.x[after] - x ? after - 1 : after;
  }

  // Draw the part of a series that is around the event and its suggested stretch.
  draw(event, x, y, stretch) {
    const [first, last] = extent(stretch, [event.place.first, event.place.last]).map((each) => firstAtLeast(x, each));
    const margin = Math.max(STRETCH_MARGIN, last - first);
    const part = (values) => values.slice(Math.max(first - margin, 0), last + margin + 1);
    Object.assign(this, { event, stretch, x: part(x) });
    this.chart.draw(this.x, part(y), styleOf(event.start_time));
    for (const slider of this.sliders) slider.max = this.x.length - 1;
    this.show(stretch);
  }

  show(stretch) {
    this.chart.mark([stretch]);
    this.sliders.forEach((slider, end) => {
      const text = placeText(this.event, stretch[end]).replace(/^\d{4}-\d\d-\d\d /, this.x.at(-1) - this.x[0] < DAY ? "" : "$&");
      slider.value = this.nearest(stretch[end]);
      slider.setAttribute("aria-valuetext", text);
      setText(byId(`${slider.id}-text`), text);
    });
  }
}
