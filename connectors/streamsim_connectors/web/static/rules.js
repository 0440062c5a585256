// The live page's rules: their rates, and the form that adds one.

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

  // Rules that were added while running come first, since they are the ones being worked on.
  setRules(rules) {
    const shown = rules.toSorted((a, b) => b.added - a.added).slice(0, RULES_SHOWN);
    this.items = shown.map((rule) => {
      const path = element("path");
      const bars = element("svg", { class: "bars", preserveAspectRatio: "none", "aria-hidden": "true" }, path);
      const rate = element("span", { class: "rate" });
      const actions = [
        button("Download", rule.name, () => downloadRule(rule.name)),
        button("Remove", rule.name, () => removeRule(rule.name)),
      ];
      return { rule, path, bars, rate, node: ruleItem(rule, ...(rule.added ? actions : []), bars, rate) };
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

class NewRuleForm {
  constructor() {
    byId("new-rule-by").addEventListener("input", () => this.setLimit());
    for (const id of ["new-rule-name", "new-rule-series"]) byId(id).addEventListener("input", () => this.showReceivers());
    byId("new-rule-cancel").addEventListener("click", () => byId("new-rule").close());
    byId("new-rule-form").addEventListener("submit", (submission) => {
      submission.preventDefault();
      this.submit();
    });
  }

  open(event, suggestion, server) {
    Object.assign(this, { event, suggestion });
    const lasting = server.keeps_rules ? "" : " It lasts until this watch ends; download it from Rules to keep it.";
    const from = server.ended ? "The input has ended, so it will see no points here." : "It applies from the next point.";
    const what = suggestion.by === "level" ? "that fires when the series nears this level again" : `for these ${whole(suggestion.length)} points`;
    const watched = suggestion.transform ? ` Like this event's rule, it watches the ${suggestion.transform} of the values.` : "";
    byId("new-rule-note").textContent = `Adds a match rule ${what}.${watched} ${from}${lasting}`;
    byId("new-rule-name").value = suggestion.name;
    byId("new-rule-series").options[0].textContent = `Only ${event.series}`;
    // One series' level or novelty may be normal in another.
    byId("new-rule-series").value = suggestion.by === "shape" && !event.normal_neighbor ? "all" : "one";
    byId("new-rule-by").value = suggestion.by === "shape" ? "shape" : "values";
    byId("new-rule-by").disabled = suggestion.by === "level";
    byId("new-rule-error").textContent = "";
    this.setLimit();
    byId("new-rule-alerts").textContent = "";
    this.showReceivers();
    byId("new-rule").showModal();
  }

  // Alerts are routed by name, so another name may leave the rule with nobody to wake.
  async showReceivers() {
    const { rule, series } = this.event;
    const only = byId("new-rule-series").value === "one" && { series };
    const asked = (this.asked = ask("api/receivers", { rule: byId("new-rule-name").value, ...only }));
    const names = await asked.catch(() => null);
    if (asked !== this.asked || !names) return;
    const nobody = `No alert takes this rule, so it will wake nobody. A name that starts with ${rule}/ goes where ${rule} does.`;
    byId("new-rule-alerts").className = names.length ? "quiet" : "error";
    setText(byId("new-rule-alerts"), names.length ? `Its alerts go to ${names.join(", ")}.` : nobody);
  }

  get limitName() {
    return byId("new-rule-by").value === "shape" ? "min_correlation" : "max_distance";
  }

  setLimit() {
    const shape = this.limitName === "min_correlation";
    byId("new-rule-limit-name").textContent = shape ? "Min. correlation" : "Max. distance";
    byId("new-rule-limit").max = shape ? 1 : "";
    byId("new-rule-limit").value = this.suggestion[this.limitName];
  }

  async submit() {
    const add = byId("new-rule-add");
    add.disabled = true;
    add.textContent = "Adding…";
    try {
      const { name } = await tell("api/rules/add", {
        name: byId("new-rule-name").value,
        values: this.suggestion.values,
        length: this.suggestion.length,
        transform: this.suggestion.transform,
        series: byId("new-rule-series").value === "one" ? this.suggestion.only : "*",
        [this.limitName]: byId("new-rule-limit").valueAsNumber,
      });
      byId("new-rule").close();
      toast(`Watching for ${name}.`);
    } catch (error) {
      byId("new-rule-error").textContent = error.message;
    }
    add.disabled = false;
    add.textContent = "Add rule";
  }
}
