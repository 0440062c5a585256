// Lists that are chosen from by pointer or keyboard, and the event feed with its filters.

const PAGE_ROWS = 100;

class Chooser {
  constructor(list, { keyOf, build, onChoose, versionOf = keyOf }) {
    Object.assign(this, { list, keyOf, build, onChoose, versionOf, items: [], nodes: new Map(), made: 0 });
    list.addEventListener("keydown", (press) => this.press(press));
  }

  // Rows that stay as they were keep their elements, so that neither focus nor a click is lost.
  show(items) {
    const nodes = new Map();
    for (const item of items) {
      const key = this.keyOf(item);
      const old = this.nodes.get(key);
      nodes.set(key, old?.version === this.versionOf(item) ? old : this.node(item));
    }
    for (const [key, node] of this.nodes) if (nodes.get(key) !== node) node.remove();
    let next = this.list.firstChild;
    for (const node of nodes.values()) {
      if (node === next) next = next.nextSibling;
      else this.list.insertBefore(node, next);
    }
    Object.assign(this, { items, nodes });
    this.mark(this.chosen);
  }

  node(item) {
    const node = this.build(item);
    node.version = this.versionOf(item);
    node.id = `${this.list.id}-${this.made++}`;
    node.setAttribute("role", "option");
    node.addEventListener("click", () => this.choose(item, "click"));
    return node;
  }

  mark(key) {
    this.nodes.get(this.chosen)?.removeAttribute("aria-selected");
    this.chosen = key;
    this.nodes.get(key)?.setAttribute("aria-selected", "true");
    this.list.setAttribute("aria-activedescendant", this.nodes.get(key)?.id ?? "");
  }

  choose(item, how) {
    this.mark(this.keyOf(item));
    this.onChoose(item, how);
  }

  press(press) {
    const at = this.items.findIndex((item) => this.keyOf(item) === this.chosen);
    const last = this.items.length - 1;
    const steps = { ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + 10, PageUp: at - 10, Home: 0, End: last };
    if (!(press.key in steps) || last < 0) return;
    press.preventDefault();
    this.choose(this.items[Math.min(Math.max(steps[press.key], 0), last)], "key");
    this.nodes.get(this.chosen)?.scrollIntoView({ block: "nearest" });
  }
}

// A story is an event with its `incident` (all its events), its `group`, and how many broke `together`.
const endOf = (story) => story.incident.find((event) => event.kind === "resolved");
const isOpen = (story) => story.incident.length > 0 && !endOf(story);

function stateOf(story) {
  if (!story.incident.length) return "";
  const word = isOpen(story) ? "Open" : endOf(story).change === "unwatched" ? "Unknown" : "Over";
  return element("span", { class: `state ${word.toLowerCase()}` }, word);
}

function eventRow(story) {
  const { event, together } = story;
  const others = together > 1 ? element("span", { class: "others" }, ` and ${whole(together - 1)} more`) : "";
  const states = element("span", {}, story.dismissed ? element("span", { class: "state" }, "Not this") : "", stateOf(story));
  const when = element("span", { class: "when" }, briefText(event, event.place.onset));
  return element(
    "div",
    { class: "row", style: kindStyle(event.kind) },
    sketch(story.sketch),
    element("p", { class: "title" }, element("span", {}, nameOf(event.series, "name"), others), states),
    element("p", { class: "sentence" }, event.sentence),
    element("p", { class: "quiet title" }, element("span", {}, ...kindAndRule(event)), when),
  );
}

const FILTERS = ["rule", "series", "kind", "until", "group"];

// The list shows what the address says, and a change to it only changes the address.
class EventList extends Chooser {
  constructor() {
    super(byId("feed"), {
      keyOf: (story) => (address.get("group") ? story.event.id : story.group),
      versionOf: (story) => JSON.stringify([story.event.id, story.together, isOpen(story), story.sketch, story.dismissed]),
      build: eventRow,
      onChoose: (story, how) => address.change({ event: story.event.id, chart: "" }, how),
    });
    this.fields = Object.fromEntries(FILTERS.map((name) => [name, byId(`filter-${name}`)]));
    for (const [name, field] of Object.entries(this.fields)) {
      field.addEventListener("input", () => this.turn({ [name]: field.value }));
    }
    byId("clear").addEventListener("click", () => {
      this.fields.series.focus();
      this.turn(Object.fromEntries(FILTERS.map((name) => [name, ""])));
    });
    byId("ungroup").addEventListener("click", () => address.change({ group: "", page: "" }));
    addEventListener("keydown", (press) => {
      if (press.key !== "/" || press.target.closest("input, select, dialog")) return;
      press.preventDefault();
      this.fields.series.focus();
    });
  }

  // Go to other rows, of which the first will be chosen.
  turn(changes) {
    this.list.scrollTop = 0;
    address.change({ event: "", page: "", ...changes }, "filter");
  }

  // The filters that are set. `until` is in seconds.
  get filter() {
    const values = Object.fromEntries(FILTERS.map((name) => [name, address.get(name).trim()]));
    values.until = (Date.parse(`${values.until}Z`) + 59999) / 1000;
    return Object.fromEntries(Object.entries(values).filter(([, value]) => value));
  }

  setChoices(rules, kinds) {
    const options = (names) => [...new Set(names)].filter(Boolean).map((name) => [name, name]);
    setOptions(this.fields.rule, [["", "All rules"], ...options([...rules, address.get("rule")].sort())]);
    setOptions(this.fields.kind, [["", "All kinds"], ...options([...kinds, address.get("kind")])]);
    kinds.forEach(kindStyle);
    for (const [name, field] of Object.entries(this.fields)) {
      if (field.value !== address.get(name)) field.value = address.get(name);
    }
    byId("group-note").hidden = !address.get("group");
  }

  // The chosen story is always listed: on top, if it is not among `rows`.
  // `nothing` is the heading and the text for a feed that is empty without any filter.
  present(rows, chosen, nothing) {
    const key = chosen && this.keyOf(chosen);
    const isApart = Boolean(chosen) && !rows.some((row) => this.keyOf(row) === key);
    this.show(isApart ? [chosen, ...rows] : rows);
    this.mark(key);
    this.list.classList.toggle("apart", isApart);
    const filtered = Object.keys(this.filter).length > 0;
    const [heading, text] = filtered ? ["No events pass these filters", ""] : nothing;
    const empty = byId("feed-empty");
    empty.hidden = rows.length > 0;
    setText(empty.querySelector("strong"), heading);
    setText(empty.querySelector("p"), text);
    byId("clear").hidden = !filtered;
  }

  // Scroll the list, but not the page, to the chosen row.
  reveal() {
    const [{ list }, row] = [this, this.nodes.get(this.chosen)];
    if (row) list.scrollTop = Math.min(Math.max(list.scrollTop, row.offsetTop + row.offsetHeight - list.clientHeight), row.offsetTop);
  }
}
