// Building elements and wording numbers. Strings become text nodes, never markup.

const byId = (id) => document.getElementById(id);

function element(tag, attributes = {}, ...children) {
  const node = ["svg", "path"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Rewriting the same text would make a screen reader say it again.
function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

const cssValue = (name) => getComputedStyle(document.body).getPropertyValue(name).trim();
const nameOf = (text, style = "") => element("bdi", { class: style, title: text }, text);
const kindOf = (kind) => element("span", { class: "kind" }, kind);

// The CSS variable that holds each kind's colour. The style sheet need not know the kind.
const kindVariables = new Map();

function kindStyle(kind) {
  if (!kindVariables.has(kind)) {
    const name = `--kind-${kind.replace(/\W/g, "-")}`;
    const hue = [...kind].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 360, 0);
    if (!cssValue(name)) document.body.style.setProperty(name, `hsl(${hue}, 70%, var(--lightness))`);
    kindVariables.set(kind, name);
  }
  return `--kind: var(${kindVariables.get(kind)})`;
}

const whole = new Intl.NumberFormat("en").format;
const rounded = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 }).format;
const counted = (count, noun, plural = `${noun}s`) => `${whole(count)} ${count === 1 ? noun : plural}`;

function figure(value) {
  const size = Math.abs(value);
  return size && (size < 1e-4 || size >= 1e9) ? value.toExponential(2) : rounded(value);
}

// Smaller times count from a recording's start, not from 1970.
const isDate = (seconds) => Math.abs(seconds) >= 1e8 && seconds > -6e10 && seconds < 1e11;

function timeText(seconds) {
  if (!isDate(seconds)) return `${+seconds.toFixed(3)} s`;
  return new Date(seconds * 1000).toISOString().replace("T", " ").replace(/(\.000)?Z/, " UTC");
}

function whenText(span) {
  return span.start_time == null ? `row ${whole(span.start)}` : timeText(span.start_time);
}

function briefWhen(event) {
  const today = new Date().toISOString().slice(0, 11).replace("T", " ");
  return whenText(event).replace(today, "").replace(/\.\d+ UTC/, " UTC");
}

function lengthText(seconds) {
  const units = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]];
  const [size, unit] = units.find(([each]) => seconds >= 2 * each) ?? units[3];
  return `${+(seconds / size).toPrecision(3)} ${unit}`;
}

function strengthText(event) {
  if (event.score != null) return `score ${+event.score.toPrecision(3)}`;
  if (event.correlation != null) return `r ${event.correlation.toFixed(3)}`;
  return event.distance == null ? event.found : `distance ${figure(event.distance)}`;
}

function setOptions(select, options) {
  const same = (option, at) => option.value === options[at][0];
  if (select.length === options.length && [...select.options].every(same)) return;
  const { value } = select;
  select.replaceChildren(...options.map(([key, label]) => new Option(label, key, false, key === value)));
}

function setChannels(select, count) {
  setOptions(select, Array.from({ length: count }, (_, at) => [`${at}`, `Channel ${at + 1}`]));
  select.hidden = count < 2;
}

function ruleItem(rule, ...more) {
  const series = rule.series.join(", ").replace(/^\*$/, "every series");
  const alerts = rule.alerts && (rule.alerts.length ? `alerts ${rule.alerts.join(", ")}` : "alerts nobody");
  const terms = [alerts, series, rule.terms].filter(Boolean).join(" · ");
  const names = element(
    "div",
    { class: "names" },
    element("p", {}, nameOf(rule.name, "name")),
    element("p", { class: "quiet" }, kindOf(rule.kind), nameOf(terms)),
  );
  return element("li", { style: kindStyle(rule.kind) }, names, ...more);
}
