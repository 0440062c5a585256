// The live page's rules: their rates, and what can be done with an added one.

const RULES_SHOWN = 200;
let toastTimer;

function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").textContent = ""), 6000);
}

function button(label, name, action) {
  const node = element("button", { class: "small", "aria-label": `${label} ${name}` }, label);
  node.addEventListener("click", () => action().catch((error) => toast(error.message)));
  return node;
}

async function downloadRule(name) {
  const { toml } = await ask("api/rule", { name });
  const href = URL.createObjectURL(new Blob([toml], { type: "application/toml" }));
  element("a", { href, download: "rule.toml" }).click();
  URL.revokeObjectURL(href);
}

async function removeRule(name) {
  if (!confirm(`Stop watching for ${name}?`)) return;
  await tell("api/rules/remove", { name });
  toast(`Removed ${name}.`);
}

class RuleList {
  items = [];

  constructor(undo) {
    this.undo = undo;
  }

  // It outlasts the events themselves, so that Not this can always be undone.
  dismissedList({ name, dismissed }) {
    const line = ({ id, series, at, effect }) =>
      element(
        "p",
        {},
        element(
          "span",
          {},
          element("a", { href: `#event=${encodeURIComponent(id)}` }, nameOf(series)),
          `${timeText(Math.round(at), "dates")}. ${effect}`,
        ),
        button("Undo", series, () => this.undo(id)),
      );
    const list = element("details", {}, element("summary", {}, `${counted(dismissed.length, "event")} marked Not this`), ...dismissed.map(line));
    list.open = this.items.some(({ rule, node }) => rule.name === name && node.querySelector("details")?.open);
    return list;
  }

  // Rules that were added or amended while running come first, since they are the ones being worked on.
  setRules(rules) {
    const shown = rules.toSorted((a, b) => b.added - a.added || b.dismissed.length - a.dismissed.length).slice(0, RULES_SHOWN);
    this.items = shown.map((rule) => {
      const path = element("path");
      const bars = element("svg", { class: "bars", preserveAspectRatio: "none", "aria-hidden": "true" }, path);
      const rate = element("span", { class: "rate" });
      const actions = [
        rule.added || rule.dismissed.length ? button("Download", rule.name, () => downloadRule(rule.name)) : "",
        rule.added ? button("Remove", rule.name, () => removeRule(rule.name)) : "",
      ];
      return { rule, path, bars, rate, node: ruleItem(rule, ...actions, bars, rate, rule.dismissed.length ? this.dismissedList(rule) : "") };
    });
    byId("rules").replaceChildren(...this.items.map((item) => item.node));
    byId("rules-empty").hidden = rules.length > 0;
    const part = rules.length > shown.length ? `the first ${shown.length} of ` : "";
    setText(byId("rules-count"), part + whole(rules.length));
  }

  setRates(rates, step) {
    for (const { rule, path, bars, rate } of this.items) {
      const counts = rates.get(rule.name) ?? [];
      const most = Math.max(...counts, 3);
      const bar = (count, at) => (count ? `M${at},1v${-Math.max(count / most, 0.08)}h0.75V1z` : "");
      bars.setAttribute("viewBox", `0 0 ${counts.length || 1} 1`);
      path.setAttribute("d", counts.map(bar).join(""));
      setText(rate, whole(sum(counts)));
      rate.title = `${whole(sum(counts.slice(-60 / step)))} in the last minute`;
    }
  }
}

const sum = (counts) => counts.reduce((total, count) => total + count, 0);
