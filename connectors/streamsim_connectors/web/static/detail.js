// One event, drawn over its template or its earlier neighbour.

function channelOf(shape, channel) {
  return (shape ?? []).map((point) => (Array.isArray(point) ? point[channel] : point) ?? NaN);
}

function moments(values) {
  const known = values.filter(Number.isFinite);
  const mean = known.reduce((sum, value) => sum + value, 0) / known.length;
  return [mean, Math.hypot(...known.map((value) => value - mean)) / Math.sqrt(known.length)];
}

// Give `reference` the level and spread of `values`, as the comparison did.
function fitted(reference, values) {
  const [[from, fromSpread], [to, toSpread]] = [moments(reference), moments(values)];
  return reference.map((value) => to + (fromSpread ? ((value - from) / fromSpread) * toSpread : 0));
}

function referenceOf(event, template) {
  if (event.neighbor?.values) {
    const label = event.normal_neighbor ? "Closest earlier window" : "Earlier window";
    const fit = !event.normal_neighbor && event.correlation != null;
    return { shape: event.neighbor.values, fit, label: `${label}, at ${whenText(event.neighbor)}` };
  }
  return template && { shape: template.values, fit: template.normalize, label: "Template" };
}

function valueText(value) {
  if (typeof value === "number") return figure(value);
  return typeof value === "string" ? value : JSON.stringify(value);
}

function factsOf(event) {
  const seconds = event.end_time - event.start_time;
  return [
    ["Found", event.found],
    ["Start", event.start_time == null ? null : timeText(event.start_time)],
    ["Length", seconds > 0 ? lengthText(seconds) : null],
    ["Rows", `${event.start}:${event.end}`],
    ["Score", event.score],
    ["Change", event.change],
    ["Channels", event.channels?.join(", ")],
    ["Incident", event.incident],
    ["Rank", event.rank],
    ["Correlation", event.correlation?.toFixed(3)],
    ["Distance", event.distance],
    ["Scale", event.scale],
    ["Words", event.words?.join(" ")],
    ["Transform", event.transform],
    ...Object.entries(event.details ?? {}),
  ].filter(([, value]) => value != null);
}

class Detail {
  constructor() {
    byId("detail-channel").addEventListener("input", () => this.draw());
  }

  prepare() {
    this.chart = new Chart(byId("detail-chart"));
    const own = (colors) => colors.kinds.get(this.event.kind);
    const layers = (style, color) => [
      this.chart.layer("line", ["x", "y"], { line_width: 2, line_join: "round", ...style }, (c) => ({ line_color: color(c) })),
      this.chart.layer("scatter", ["x", "y"], { size: 7, line_color: null }, (c) => ({ fill_color: color(c) })),
    ];
    this.under = layers({ line_dash: [5, 4] }, (colors) => colors.reference);
    this.over = layers({}, own);
  }

  show(event, template, whyNoShape) {
    if (event.end - event.start === 1) whyNoShape = "This event is about one sample, so it has no shape.";
    Object.assign(this, { event, whyNoShape, reference: referenceOf(event, template) });
    byId("detail-empty").hidden = true;
    byId("detail-body").hidden = false;
    byId("detail").style = kindStyle(event.kind);
    byId("detail-series").textContent = byId("detail-series").title = event.series;
    byId("detail-rule").replaceChildren(kindOf(event.kind), nameOf(event.rule));
    const fact = ([name, value]) =>
      element("div", {}, element("dt", {}, name), element("dd", {}, valueText(value)));
    byId("facts").replaceChildren(...factsOf(event).map(fact));
    setChannels(byId("detail-channel"), event.values?.[0]?.length ?? 1);
    this.draw();
  }

  draw() {
    const { event, reference } = this;
    const values = channelOf(event.values, +byId("detail-channel").value);
    byId("detail-chart").hidden = !values.length;
    if (!values.length) return byId("legend").replaceChildren(this.whyNoShape);
    if (!this.chart) this.prepare();

    let earlier = channelOf(reference?.shape, +byId("detail-channel").value);
    if (reference?.fit) earlier = fitted(earlier, values);
    const timed = event.start_time != null && (event.end_time > event.start_time || values.length === 1);
    const unit = this.chart.useDates(timed && isDate(event.start_time));
    const [first, last] = timed ? [event.start_time * unit, event.end_time * unit] : [event.start, event.end - 1];
    for (const [[line, dots], y] of [[this.under, earlier], [this.over, values]]) {
      const x = y.map((_, at) => first + ((last - first) * at) / Math.max(y.length - 1, 1));
      line.data = { x, y };
      dots.data = y.length <= 16 ? { x, y } : { x: [], y: [] };
    }
    const [start, end] = last > first ? padded([first, last], 0.01) : [first - 2 * unit, last + 2 * unit];
    const [low, high] = padded(extent(values, earlier), 0.08);
    this.chart.x.setv({ start, end });
    this.chart.y.setv({ start: low, end: high });
    this.chart.show();

    const label = reference && reference.label + (reference.fit ? ", scaled to fit" : "");
    byId("legend").replaceChildren(
      element("span", { class: "key" }, "This event"),
      label ? element("span", { class: "key reference" }, label) : "",
    );
    const [least, most] = extent(values).map(figure);
    byId("detail-chart").setAttribute("aria-label", `The event's values, from ${least} to ${most}`);
  }
}
