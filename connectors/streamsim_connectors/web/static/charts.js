// Charts are drawn by BokehJS, which is given numbers and never a name.

Bokeh.set_log_level("warn");

const darkness = matchMedia("(prefers-color-scheme: dark)");

function palette() {
  const plain = ["grid", "line", "quiet", "trace", "reference", "good", "accent"].map((name) => [name, cssValue(`--${name}`)]);
  const kinds = new Map([...kindVariables].map(([kind, name]) => [kind, cssValue(name)]));
  return { ...Object.fromEntries(plain), kinds };
}

function extent(...arrays) {
  let [low, high] = [Infinity, -Infinity];
  for (const values of arrays) {
    for (const value of values) {
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  return low <= high ? [low, high] : [0, 0];
}

function padded([low, high], below, above = below) {
  const size = high - low || Math.abs(low) * 0.1 || 1;
  return [low - size * below, high + size * above];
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

const stripOf = (span) => ({ x0: span ? [span[0]] : [], x1: span ? [span[1]] : [] });

// A line cannot show a point that has a gap on both sides.
function lonePoints(x, y) {
  const isAlone = (_, at) => !Number.isFinite(y[at - 1]) && !Number.isFinite(y[at + 1]);
  return { x: x.filter(isAlone), y: y.filter(isAlone) };
}

function sketch(values) {
  const [low, high] = extent(values);
  const points = [];
  values.forEach((value, at) => {
    const y = high > low ? (high - value) / (high - low) : 0.5;
    if (Number.isFinite(value)) points.push(`${at},${y.toFixed(3)}`);
  });
  const viewBox = `0 0 ${Math.max(values.length - 1, 1)} 1`;
  const d = points.length > 1 ? `M${points.join("L")}` : "M0.5,1V0";
  const frame = { class: "sketch", viewBox, preserveAspectRatio: "none", "aria-hidden": "true" };
  return element("svg", frame, ...(points.length ? [element("path", { d })] : []));
}

const LEAST_DRAG = 6; // pixels

// Its x is in seconds or rows. BokehJS gets no pointer events, as it would keep a finger from scrolling.
class Chart {
  constructor(host) {
    this.host = host;
    this.x = new Bokeh.Range1d({ start: 0, end: 1 });
    this.y = new Bokeh.Range1d({ start: 0, end: 1 });
    this.plot = Bokeh.Plotting.figure({
      x_range: this.x,
      y_range: this.y,
      tools: [],
      toolbar_location: null,
      context_menu: null,
      sizing_mode: "stretch_both",
      background_fill_color: null,
      border_fill_color: null,
      outline_line_color: null,
      min_border_left: 48,
      min_border_right: 26,
      lod_threshold: null,
    });
    this.axes = [this.plot.below[0], this.plot.left[0]];
    for (const axis of this.axes) {
      axis.setv({
        minor_tick_line_color: null,
        major_tick_line_color: null,
        major_label_text_font: getComputedStyle(document.body).fontFamily,
        major_label_text_font_size: "11px",
      });
    }
    this.axes[1].formatter.doFormat = tickTexts;
    this.tinted = [];
    darkness.addEventListener("change", () => this.paint());
  }

  // Add a glyph whose data has the given columns, and return its source.
  layer(shape, columns, style, tint) {
    const data = Object.fromEntries(columns.map((name) => [name, []]));
    const source = new Bokeh.ColumnDataSource({ data });
    const fields = Object.fromEntries(columns.map((name) => [name, { field: name }]));
    const { glyph } = this.plot[shape]({ ...fields, ...style, source });
    if (tint) this.tinted.push([glyph, tint]);
    return source;
  }

  // In these, `color` picks from the palette.
  line(style, color) {
    return this.layer("line", ["x", "y"], { line_join: "round", ...style }, (c) => ({ line_color: color(c) }));
  }

  dots(size, color) {
    return this.layer("scatter", ["x", "y"], { size, line_color: null }, (c) => ({ fill_color: color(c) }));
  }

  strip(fill_alpha, line_alpha, color) {
    return this.layer("vstrip", ["x0", "x1"], { fill_alpha, line_alpha }, (c) => ({ fill_color: color(c), line_color: color(c) }));
  }

  paint() {
    const colors = palette();
    this.axes[0].setv({ axis_line_color: colors.line, major_label_text_color: colors.quiet });
    this.axes[1].setv({ axis_line_color: null, major_label_text_color: colors.quiet });
    for (const grid of this.plot.center) grid.grid_line_color = colors.grid;
    for (const [glyph, tint] of this.tinted) glyph.setv(tint(colors));
  }

  // `style` is "dates", "clock", "seconds" or "rows".
  useStyle(style) {
    if (style === this.style) return;
    this.style = style;
    const count = () => (this.host.clientWidth < 500 ? 4 : 7);
    const [ticker, formatter] = [new Bokeh.BasicTicker({ desired_num_ticks: count() }), new Bokeh.BasicTickFormatter()];
    const isTime = style === "dates" || style === "clock";
    if (isTime) ticker.get_ticks_no_defaults = (low, high) => ({ major: timeTicks(low, high, count()), minor: [] });
    formatter.doFormat = (ticks) => (isTime ? timeTickTexts(ticks, style) : ticks.map((tick) => preciseText(tick) + (style === "rows" ? "" : " s")));
    this.axes[0].setv({ ticker, formatter });
    this.plot.center.find((grid) => grid.dimension === 0).ticker = ticker;
  }

  // Return the x under a pointer event.
  xOf({ clientX }) {
    const x = this.view.frame.x_scale.invert(clientX - this.host.getBoundingClientRect().left);
    return Math.min(Math.max(x, this.x.start), this.x.end);
  }

  // `onDrag(span, done, from, to)` follows a sideways drag. A span of null means that the page scrolls instead.
  listen({ onDrag, onTap }) {
    let down = null;
    const follow = (pointer, done) => {
      if (!down) return;
      down.dragged ||= Math.abs(pointer.clientX - down.clientX) > LEAST_DRAG;
      const ends = [down.x, this.xOf(pointer)];
      if (down.dragged) onDrag(ends.toSorted((a, b) => a - b), done, ...ends);
      else if (done) onTap?.(down.x);
      if (done) down = null;
    };
    this.host.addEventListener("pointerdown", (pointer) => {
      if (!this.view || pointer.button) return;
      down = { clientX: pointer.clientX, x: this.xOf(pointer) };
      this.host.setPointerCapture(pointer.pointerId);
    });
    this.host.addEventListener("pointermove", (pointer) => follow(pointer, false));
    this.host.addEventListener("pointerup", (pointer) => follow(pointer, true));
    this.host.addEventListener("pointercancel", () => {
      down = null;
      onDrag(null, true);
    });
  }

  show() {
    this.paint();
    this.shown ??= Bokeh.Plotting.show(this.plot, this.host).then((view) => (this.view = view));
    return this.shown;
  }
}
