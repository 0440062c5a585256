// The address holds the one selection: the event, the filters and the page. All else follows from it.

const address = {
  onChange: () => {},
  values: new URLSearchParams(),

  get(name) {
    return this.values.get(name) ?? "";
  },

  // An empty value is left out. `how` tells `onChange` what the user did.
  change(changes, how) {
    for (const [name, value] of Object.entries(changes)) {
      if (value) this.values.set(name, value);
      else this.values.delete(name);
    }
    this.write();
    return this.onChange(how);
  },

  write() {
    history.replaceState(null, "", `#${this.values}`.replaceAll("+", "%20"));
  },

  // A plus is itself, as in a token in base64, and not a space. A token is taken out of the address.
  read() {
    this.values = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));
    if (!this.values.has("token")) return;
    // A header cannot hold other characters, and the request would fail as if the server were down.
    sessionStorage.token = this.get("token").replace(/[^ -~]/g, "?");
    this.values.delete("token");
    this.write();
  },
};

address.read();
addEventListener("hashchange", () => {
  address.read();
  address.onChange("link");
});
