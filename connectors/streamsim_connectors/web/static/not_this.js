// Not this: the chosen event was harmless, so its rule is to pass over the like of it.

class NotThis {
  effects = new Map(); // by the event's id: how many other matches it would have dropped, and of how many

  constructor(onChange) {
    this.onChange = onChange;
    byId("dismiss").addEventListener("click", () => this.press("dismiss", "undo", (id) => this.dismiss(id)));
    byId("undo").addEventListener("click", () => this.press("undo", "dismiss", (id) => this.undo(id)));
  }

  // The button gives way to the `next`, which then takes the focus.
  async press(pressed, next, action) {
    const { id } = this.event;
    if (byId(pressed).hasAttribute("aria-busy")) return;
    byId(pressed).setAttribute("aria-busy", "true");
    await action(id).catch((error) => toast(error.message));
    byId(pressed).removeAttribute("aria-busy");
    if (id === this.event.id && [document.body, byId(pressed)].includes(document.activeElement)) byId(next).focus();
  }

  async dismiss(id) {
    this.effects.set(id, (await tell("api/rules/dismiss", { id })).also_dropped);
    await this.onChange();
  }

  async undo(id) {
    await tell("api/rules/undismiss", { id });
    toast("Undone. The like of it raises events again.");
    await this.onChange();
  }

  show({ event, can_dismiss, dismissed }) {
    this.event = event;
    byId("dismiss").hidden = !can_dismiss || Boolean(dismissed);
    byId("dismissed").hidden = !dismissed;
    const [dropped, tried] = this.effects.get(event.id) ?? [];
    const effect = tried ? ` That would also have dropped ${dropped ? whole(dropped) : "none"} of its last ${counted(tried, "event")}.` : "";
    setText(byId("dismissed").firstChild, dismissed ? dismissed + effect : "");
  }
}
