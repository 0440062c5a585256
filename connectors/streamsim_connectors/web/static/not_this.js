// Not this: the chosen event was harmless, so its rule is to pass over the like of it.

class NotThis {
  reaches = new Map(); // by the event's id: how it bears on the rule's other events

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
    this.reaches.set(id, (await tell("api/rules/dismiss", { id })).reach);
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
    setText(byId("dismissed").firstChild, dismissed ? `${dismissed} ${this.reaches.get(event.id) ?? ""}` : "");
  }
}
