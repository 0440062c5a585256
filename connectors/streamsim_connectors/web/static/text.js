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
const LONGEST_NAME = 160;

// Names wrap, since they may differ anywhere. Only one that would fill the screen loses its middle.
function nameOf(text, style = "") {
  const half = LONGEST_NAME / 2;
  const shown = text.length > LONGEST_NAME ? `${text.slice(0, half)}…${text.slice(-half)}` : text;
  return element("bdi", { class: style, title: text }, shown);
}

// Each of some lines is a paragraph. A box with none is hidden.
function setLines(box, lines) {
  if (box.textContent !== lines.join("")) box.replaceChildren(...lines.map((line) => element("p", {}, line)));
  box.hidden = !lines.length;
}

const kindOf = (kind) => element("span", { class: "kind" }, kind);

// A rule from an option such as --novelty is named for its kind.
const kindAndRule = ({ kind, rule }) => [kindOf(kind), rule === kind ? "" : nameOf(rule)];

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
  return size && (size < 1e-4 || size >= 1e15) ? value.toExponential(2) : size >= 1e4 ? whole(Math.round(value)) : rounded(value);
}

// Label an axis as in 600M, with the digits that tell its ticks apart.
function tickTexts(ticks) {
  const largest = Math.max(...ticks.map(Math.abs));
  const spacing = Math.abs(ticks[1] - ticks[0]) || largest || 1;
  const notation = largest >= 1e15 || (largest && largest < 1e-6) ? "scientific" : largest >= 1e6 && spacing >= 1e3 ? "compact" : "standard";
  const digits = Math.min(Math.max(Math.ceil(Math.log10(largest / spacing)) + 2, 2), 17);
  const { format } = new Intl.NumberFormat("en", { notation, maximumSignificantDigits: digits });
  return ticks.map((tick) => format(Math.abs(tick) < spacing / 1e6 ? 0 : tick));
}

function setOptions(select, options) {
  const same = (option, at) => option.value === options[at][0] && option.text === options[at][1];
  if (select.length === options.length && [...select.options].every(same)) return;
  const { value } = select;
  select.replaceChildren(...options.map(([key, label]) => new Option(label, key, false, key === value)));
}

function setChannels(select, count, names = []) {
  setOptions(select, Array.from({ length: count }, (_, at) => [`${at}`, names[at] ?? `channel ${at}`]));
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
