// Lists that are chosen from by pointer or keyboard, and the event feed with its filters.

const PAGE_ROWS = 100;

class Chooser {
  constructor(list, { keyOf, build, onChoose }) {
    Object.assign(this, { list, keyOf, build, onChoose, items: [], nodes: new Map(), made: 0 });
    list.addEventListener("keydown", (press) => this.press(press));
  }

  // Rows that stay keep their elements, so that neither focus nor a click is lost.
  show(items) {
    const nodes = new Map();
    for (const item of items) {
      const key = this.keyOf(item);
      nodes.set(key, this.nodes.get(key) ?? this.node(item));
    }
    for (const [key, node] of this.nodes) if (!nodes.has(key)) node.remove();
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
    this.nodes.get(this.chosen).scrollIntoView({ block: "nearest" });
  }
}

function eventRow({ event, sketch: heights }) {
  return element(
    "div",
    { class: "row", style: kindStyle(event.kind) },
    sketch(heights ?? channelOf(event.values, 0)),
    nameOf(event.series, "name clip"),
    element("span", { class: "figure clip" }, strengthText(event)),
    element("span", { class: "quiet clip" }, kindOf(event.kind), nameOf(event.rule)),
    element("span", { class: "quiet when" }, briefWhen(event)),
  );
}

class EventList extends Chooser {
  // `onChange` is called when the filters or the number of rows wanted have changed.
  constructor(onChoose, onChange) {
    super(byId("feed"), { keyOf: (row) => row.event.id, build: eventRow, onChoose });
    this.limit = PAGE_ROWS;
    this.fields = { rule: byId("filter-rule"), series: byId("filter-series"), kind: byId("filter-kind") };
    const restart = () => {
      this.limit = PAGE_ROWS;
      this.list.scrollTop = 0;
      onChange();
    };
    for (const field of Object.values(this.fields)) field.addEventListener("input", restart);
    byId("clear").addEventListener("click", () => {
      for (const field of Object.values(this.fields)) field.value = "";
      this.fields.series.focus();
      restart();
    });
    byId("feed-more").addEventListener("click", () => {
      this.limit += PAGE_ROWS;
      onChange();
    });
    addEventListener("keydown", (press) => {
      if (press.key !== "/" || press.target.closest("input, select, dialog")) return;
      press.preventDefault();
      this.fields.series.focus();
    });
  }

  get filter() {
    const { rule, series, kind } = this.fields;
    return { rule: rule.value, series: series.value.trim(), kind: kind.value };
  }

  setChoices(rules, kinds) {
    const options = (names) => [...new Set(names)].filter(Boolean).map((name) => [name, name]);
    setOptions(this.fields.rule, [["", "All rules"], ...options([...rules, this.filter.rule].sort())]);
    setOptions(this.fields.kind, [["", "All kinds"], ...options([...kinds, this.filter.kind])]);
    kinds.forEach(kindStyle);
  }

  // `nothing` is the heading and the text for a feed that is empty without any filter.
  present(rows, more, nothing) {
    this.show(rows);
    const filtered = Object.values(this.filter).some(Boolean);
    const [heading, text] = filtered ? ["No events pass these filters", ""] : nothing;
    const empty = byId("feed-empty");
    empty.hidden = rows.length > 0;
    setText(empty.querySelector("strong"), heading);
    setText(empty.querySelector("p"), text);
    byId("clear").hidden = !filtered;
    byId("feed-more").hidden = !more;
  }
}
