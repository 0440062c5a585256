// An event in its series: what came before and after, what was expected, and its template or neighbour.

const FEW_POINTS = 16; // that get a dot each
const NO_POINTS = { x: [], y: [] };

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

// Return `count` places that go through `x` at its own pace.
function along(x, count) {
  return Array.from({ length: count }, (_, at) => {
    const index = (at * (x.length - 1)) / Math.max(count - 1, 1);
    const [before, after] = [x[Math.floor(index)], x[Math.ceil(index)]];
    return before + (after - before) * (index % 1);
  });
}

// A level is told by its expected range. An earlier window would only add to the clutter.
function referenceOf({ event, template }) {
  // Two points are how a rule waits for a level, and lie far off the chart.
  if (!event.neighbor?.values) return template?.values.length > 2 && { shape: template.values, fit: template.normalize, label: "Template" };
  if (event.normal_neighbor && event.expected && event.change !== "shape") return null;
  const label = event.normal_neighbor ? "Closest earlier window" : "Earlier window";
  const at = placeText(event, event.neighbor.start_time ?? event.neighbor.start);
  return { shape: event.neighbor.values, fit: !event.normal_neighbor && event.correlation != null, label: `${label}, at ${at}` };
}

// Return where the trouble lies, as far as is known.
function troubleOf(story) {
  const { place, details, kind } = story.event;
  const end = endOf(story);
  const silent = kind === "silence" && story.event.start_time != null ? details?.seconds : 0;
  return [place.onset, end?.place.last ?? place.last + (silent ?? 0)];
}

class EventChart {
  constructor() {
    const chart = (this.chart = new Chart(byId("detail-chart")));
    const own = (colors) => colors.kinds.get(this.kind);
    this.expected = chart.layer("hstrip", ["y0", "y1"], { fill_alpha: 0.14, line_color: null }, (c) => ({ fill_color: c.good }));
    this.trouble = chart.strip(0.09, 0, own);
    this.onset = chart.strip(0, 0.6, own);
    this.series = chart.line({ line_width: 1.2 }, (c) => c.trace);
    this.alone = chart.dots(3, (c) => c.trace);
    this.reference = chart.line({ line_width: 1.6, line_dash: [5, 4] }, (c) => c.reference);
    this.marked = chart.line({ line_width: 2.2 }, own);
    this.dots = chart.dots(7, own);
  }

  // `samples` has `x` and `channels`. Without it, the event's own values are spaced evenly.
  // Returns the legend's keys, by their class.
  draw(story, samples, channel, hasRange) {
    const [{ event }, { chart }] = [story, this];
    const { onset, first, last } = event.place;
    const y = samples ? Array.from(samples.channels[channel], (value) => value ?? NaN) : channelOf(event.values, channel);
    const x = samples ? [...samples.x] : along([first, last], y.length);
    const between = (from, to) => {
      const [begin, stop] = [firstAtLeast(x, from), x.findLastIndex((each) => each <= to) + 1];
      return { x: x.slice(begin, stop), y: y.slice(begin, stop) };
    };
    const [own, marked] = [between(first, last), between(event.kind === "resolved" ? last : onset, last)];
    const reference = own.x.length > 1 && referenceOf(story);
    const shape = channelOf(reference?.shape, channel);
    const earlier = reference?.fit ? fitted(shape, own.y) : shape;
    // A range that the value kept to explains nothing, and would flatten the shape.
    const isInside = event.change !== "level" && event.kind !== "resolved" && event.value >= event.expected?.[0] && event.value <= event.expected?.[1];
    const range = hasRange && !isInside ? event.expected : null;
    const [from, until] = troubleOf(story);

    this.kind = event.kind;
    this.series.data = { x, y };
    this.alone.data = lonePoints(x, y);
    this.marked.data = marked;
    this.dots.data = marked.x.length <= FEW_POINTS ? marked : NO_POINTS;
    this.reference.data = { x: along(own.x, earlier.length), y: earlier };
    this.expected.data = { y0: range ? [range[0]] : [], y1: range ? [range[1]] : [] };
    this.trouble.data = stripOf([from, isOpen(story) ? Math.max(until, x.at(-1)) : until]);
    this.onset.data = stripOf(story.incident.length ? [onset, onset] : null);

    // An incident's end may lie far past the samples. A silence has none, and is shown whole.
    const ends = [x[0], event.kind === "silence" ? Math.max(until, x.at(-1)) : x.at(-1)];
    const [start, end] = ends[1] > ends[0] ? padded(ends, 0.01) : [ends[0] - 2, ends[0] + 2];
    const [low, high] = padded(extent(y, earlier, range ?? []), 0.08);
    chart.useStyle(styleOf(event.start_time));
    chart.x.setv({ start, end });
    chart.y.setv({ start: low, end: high });
    chart.show();
    const [least, most] = extent(y).map(figure);
    chart.host.setAttribute("aria-label", `The series around the event, with values from ${least} to ${most}`);

    const watched = [event.transform, event.counter && "rate"].filter(Boolean).join(", then ");
    return {
      trace: samples && (watched ? `The series' ${watched}` : "The series"),
      own: "This event",
      expected: range && "Expected range",
      reference: reference && reference.label + (reference.fit ? ", scaled to fit" : ""),
    };
  }
}
