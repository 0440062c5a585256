// Charts are drawn by BokehJS, which is given numbers and never a name.

Bokeh.set_log_level("warn");

const darkness = matchMedia("(prefers-color-scheme: dark)");

function palette() {
  const plain = ["grid", "line", "quiet", "trace", "reference"].map((name) => [name, cssValue(`--${name}`)]);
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

class Chart {
  constructor(host, tools = []) {
    this.host = host;
    this.x = new Bokeh.Range1d({ start: 0, end: 1 });
    this.y = new Bokeh.Range1d({ start: 0, end: 1 });
    this.plot = Bokeh.Plotting.figure({
      x_range: this.x,
      y_range: this.y,
      tools,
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

  paint() {
    const colors = palette();
    this.axes[0].setv({ axis_line_color: colors.line, major_label_text_color: colors.quiet });
    this.axes[1].setv({ axis_line_color: null, major_label_text_color: colors.quiet });
    for (const grid of this.plot.center) grid.grid_line_color = colors.grid;
    for (const [glyph, tint] of this.tinted) glyph.setv(tint(colors));
  }

  // Return the factor from seconds or rows to the axis' units.
  useDates(dates) {
    if (dates !== this.dates) {
      this.dates = dates;
      const ticks = { desired_num_ticks: this.host.clientWidth < 500 ? 3 : 6 };
      const formats = { minutes: "%H:%M", minsec: "%H:%M:%S", seconds: "%H:%M:%S", hours: "%b %d %H:%M", days: "%b %d", months: "%b %Y" };
      const ticker = dates ? new Bokeh.DatetimeTicker(ticks) : new Bokeh.BasicTicker(ticks);
      const formatter = dates
        ? new Bokeh.DatetimeTickFormatter(formats)
        : new Bokeh.BasicTickFormatter({ power_limit_high: 9 });
      this.axes[0].setv({ ticker, formatter });
      this.plot.center.find((grid) => grid.dimension === 0).ticker = ticker;
    }
    return dates ? 1000 : 1;
  }

  show() {
    this.paint();
    this.shown ??= Bokeh.Plotting.show(this.plot, this.host);
    return this.shown;
  }
}
