// Watch for this: the form that makes a rule from a stretch, and tries it before it is added.

function elsewhereText({ matches, series, tried }) {
  if (!tried) return "Other series were not tried.";
  const found = matches ? `${counted(matches, "stretch", "stretches")}, in ${whole(series)} of them` : "nothing";
  return `In ${whole(tried)} other series it would have matched ${found}.`;
}

function trialText({ matches, points, stretch, stands_out, elsewhere }, event, form) {
  const { x } = form.samples;
  const isOwn = ([first, last]) => first <= stretch[1] && last >= stretch[0];
  const others = matches.filter((match) => !isOwn(match)).length;
  const rest = others ? counted(others, "other stretch", "other stretches") : "nothing else";
  const found = matches.some(isOwn) ? `this stretch and ${rest}` : others ? `${rest}, but not this one` : "nothing, not even this stretch";
  const length = event.start_time == null ? "" : ` (${lengthText(x.at(-1) - x[0])})`;
  return [
    form.is_whole
      ? `In the ${counted(x.length, "point")}${length} of this series that are at hand, it would have matched ${found}.`
      : "The points around the event are not at hand, so the rule is untried, and may hold what led up to the fault.",
    stands_out ? "" : "The stretch is much like normal running, so the rule may miss a repeat or match by chance.",
    byId("new-rule-series").value === "all" ? elsewhereText(elsewhere) : "",
    form.is_whole && stretch[1] === x.at(-1) && points < 32 ? "It ends at the newest point: open this again later for more of it." : "",
  ].filter(Boolean).join(" ");
}

class NewRuleForm {
  visit = null; // what belongs to one opening of the form

  constructor() {
    this.dialog = byId("new-rule");
    byId("new-rule-by").addEventListener("input", () => this.choose({ by: byId("new-rule-by").value, limit: null }));
    byId("new-rule-limit").addEventListener("input", ({ target }) => {
      if (target.value) this.choose({ by: byId("new-rule-by").value, limit: target.valueAsNumber });
    });
    for (const id of ["new-rule-name", "new-rule-series"]) byId(id).addEventListener("input", () => this.showReceivers());
    byId("new-rule-series").addEventListener("input", () => this.showDraft());
    byId("new-rule-cancel").addEventListener("click", () => this.cancel());
    this.dialog.addEventListener("cancel", () => this.cancel());
    byId("new-rule-form").addEventListener("submit", (submission) => {
      submission.preventDefault();
      this.submit();
    });
  }

  async open(story, server) {
    const { event } = story;
    const visit = (this.visit = { event, choice: { id: event.id } });
    byId("watch").setAttribute("aria-busy", "true");
    try {
      visit.form = await tell("api/rules/form", { id: event.id });
      visit.draft = await tell("api/rules/draft", visit.choice);
    } catch (error) {
      return toast(error.message);
    } finally {
      byId("watch").removeAttribute("aria-busy");
    }
    if (visit !== this.visit) return;
    const { form, draft } = visit;
    const lasting = server.keeps_rules ? "" : " It lasts until this watch ends; download it from Rules to keep it.";
    const from = server.ended ? "The input has ended, so it will see no points here." : "The rule applies from the next point.";
    const watched = form.transform ? ` Like this event's rule, it watches the ${form.transform} of the values.` : "";
    setText(byId("new-rule-note"), `Drag on the chart to choose what to look for. ${from}${watched}${lasting}`);
    byId("new-rule-name").value = form.name;
    byId("new-rule-series").options[0].textContent = `Only ${event.series}`;
    // One series' level or novelty may be normal in another.
    byId("new-rule-series").value = draft.by === "shape" && !event.normal_neighbor ? "all" : "one";
    for (const id of ["new-rule-error", "new-rule-alerts"]) setText(byId(id), "");
    this.setAdding(false);
    this.dialog.showModal();
    // The charts measure the page, so they are made once the form is on it.
    this.picker ??= new StretchPicker(() => this.choose({ stretch: this.picker.stretch, limit: null }));
    this.trial ??= new SpanChart(byId("trial-chart"), { line_width: 0.5, ticks: 2 });
    const { x, channels } = form.samples;
    const y = (channels[byId("detail-channel").value] ?? channels[0]).map((value) => value ?? NaN);
    this.picker.draw(event, x, y, draft.stretch);
    this.trial.draw(x, y, styleOf(event.start_time));
    this.showDraft();
    this.showReceivers();
  }

  // Ask for the rule that the choices now give. Only the latest answer is shown.
  choose(changes) {
    const { visit } = this;
    const choice = (visit.choice = { ...visit.choice, ...changes });
    byId("trial").setAttribute("aria-busy", "true");
    visit.pending = tell("api/rules/draft", choice)
      .catch((error) => ({ problem: error.message }))
      .then((draft) => {
        if (choice !== this.visit?.choice) return;
        visit.draft = draft;
        this.showDraft();
      });
  }

  showDraft() {
    const { draft, choice, event, form } = this.visit;
    byId("trial").setAttribute("aria-busy", "false");
    byId("trial-text").className = draft.problem ? "error" : "";
    setText(byId("trial-text"), draft.problem ?? trialText(draft, event, form));
    this.trial.mark(draft.matches ?? []);
    for (const id of ["new-rule-by", "new-rule-limit"]) byId(id).disabled = Boolean(draft.problem);
    if (draft.problem) return;
    setOptions(byId("new-rule-by"), Object.entries(draft.ways));
    byId("new-rule-by").value = draft.by;
    setText(byId("new-rule-limit-name"), draft.limit_label);
    if (choice.limit !== draft.limit) byId("new-rule-limit").value = draft.limit; // not while it is typed
  }

  // Alerts are routed by name, so another name may leave the rule with nobody to wake.
  async showReceivers() {
    const { rule, series } = this.visit.event;
    const only = byId("new-rule-series").value === "one" && { series };
    const asked = (this.asked = ask("api/receivers", { rule: byId("new-rule-name").value, ...only }));
    const names = await asked.catch(() => null);
    if (asked !== this.asked || !names) return;
    const nobody = `No alert takes this rule, so it will wake nobody. A name that starts with ${rule}/ goes where ${rule} does.`;
    byId("new-rule-alerts").className = names.length ? "quiet" : "error";
    setText(byId("new-rule-alerts"), names.length ? `Its alerts go to ${names.join(", ")}.` : nobody);
  }

  setAdding(isAdding) {
    byId("new-rule-add").disabled = isAdding;
    setText(byId("new-rule-add"), isAdding ? "Adding…" : "Add rule");
  }

  async submit() {
    const { visit } = this;
    this.setAdding(true);
    try {
      for (let pending; pending !== visit.pending; ) await (pending = visit.pending);
      if (visit !== this.visit) return;
      if (visit.draft.problem) throw new Error(visit.draft.problem);
      visit.ticket = crypto.getRandomValues(new Uint32Array(4)).join("-");
      const series = byId("new-rule-series").value === "one" ? visit.form.only : "*";
      const { name } = await tell("api/rules/add", { ...visit.draft.rule, name: byId("new-rule-name").value, series, ticket: visit.ticket });
      if (visit !== this.visit) return;
      this.visit = null;
      this.dialog.close();
      toast(`Watching for ${name}.`);
    } catch (error) {
      if (visit !== this.visit) return;
      setText(byId("new-rule-error"), error.message);
      this.setAdding(false);
    }
  }

  // The server takes back a rule that it was asked for, however far it has got.
  async cancel() {
    const ticket = this.visit?.ticket;
    this.visit = null;
    this.dialog.close();
    if (!ticket) return;
    await tell("api/rules/cancel", { ticket }, true).then(
      () => toast("Cancelled. No rule was added."),
      (error) => toast(`The rule may have been added: see Rules. ${error.message}`),
    );
  }
}
