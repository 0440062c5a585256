// The live page asks for what is new, and asks again only once it has drawn the answer.

const POLL_MS = 500;
const HOVER_MS = 2000;
const REFRESH_MS = 2000; // of the chosen event, whose series and incident go on
const SAMPLES_MS = 150; // for which a chart waits for its samples, so as not to flicker

async function request(path, options, patience) {
  const headers = { ...options.headers, ...(sessionStorage.token && { Authorization: `Bearer ${sessionStorage.token}` }) };
  const response = await fetch(path, { ...options, headers, signal: AbortSignal.timeout(patience) }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response.json();
  throw Object.assign(new Error(await response.text()), { status: response.status });
}

const ask = (path, query) => request(`${path}?${new URLSearchParams(query)}`, {}, 8000);

// A first rule of its kind is compiled before the answer comes. With `keepalive` it outlives the tab.
function tell(path, content, keepalive = false) {
  const headers = { "Content-Type": "application/json" };
  return request(path, { method: "POST", headers, body: JSON.stringify(content), keepalive }, 120000);
}

class Live {
  server = {};
  rows = [];
  query = ""; // the filters and the page that `rows` answers
  paused = false;
  pointedAt = -Infinity;

  constructor() {
    this.feed = new EventList();
    this.detail = new Detail();
    this.rules = new RuleList((id) => this.notThis.undo(id));
    this.form = new NewRuleForm();
    this.notThis = new NotThis(() => Promise.all([this.wake?.(), this.loadChosen()]));
    byId("watch").addEventListener("click", () => this.form.open(this.chosen, this.server));
    byId("pause").addEventListener("click", () => {
      this.paused = !this.paused && !this.behind;
      this.pointedAt = -Infinity;
      if (!this.paused) this.feed.list.scrollTop = 0;
      this.draw();
    });
    byId("feed-back").addEventListener("click", () => this.feed.turn({}));
    byId("feed-on").addEventListener("click", () => this.feed.turn({ page: this.shownOlder }));
    this.feed.list.addEventListener("pointermove", () => (this.pointedAt = performance.now()));
    this.feed.list.addEventListener("keydown", (press) => press.key === "Enter" && byId("watch").focus());
    byId("sign-in-form").addEventListener("submit", (submission) => {
      submission.preventDefault();
      sessionStorage.token = byId("token").value.trim();
      this.wake?.();
    });
    address.onChange = (how) => this.follow(how);
  }

  get wanted() {
    return { ...this.feed.filter, page: address.get("page") };
  }

  // Bring the list and the detail into line with the address.
  async follow(how) {
    if (how === "link" || JSON.stringify(this.wanted) !== this.query) this.wake?.();
    await this.loadChosen();
    if (how === "click") byId("detail").scrollIntoView({ block: "nearest" });
    if (how === "link") this.feed.reveal();
  }

  async run() {
    for (;;) {
      const query = JSON.stringify(this.wanted);
      await this.poll(query).catch((error) => this.fail(error));
      if (query !== JSON.stringify(this.wanted)) continue;
      await new Promise((wake) => setTimeout((this.wake = wake), document.hidden ? 10 * POLL_MS : POLL_MS));
    }
  }

  async poll(query) {
    const fresh = query !== this.query;
    const versions = { rules: this.server.rules_version ?? "", events: fresh ? "" : this.server.events_version };
    const server = await ask("api/feed", { ...this.wanted, ...versions, limit: PAGE_ROWS });
    if (query !== JSON.stringify(this.wanted)) return;
    Object.assign(this, { server, query, answeredAt: new Date() }, server.events);
    Object.assign(times, { style: server.time_style, now: server.now });
    byId("sign-in").close();
    if (server.rules) {
      this.rules.setRules(server.rules);
      this.ruleNames = server.rules.map((rule) => rule.name);
    }
    this.drawServer();
    this.draw(fresh);
    if (!address.get("event") && this.rows.length) address.change({ event: this.rows[0].event.id });
    else if (!this.loading && (!this.chosen || performance.now() - this.loadedAt > REFRESH_MS)) this.loadChosen();
  }

  drawServer() {
    const { server } = this;
    const rates = new Map(Object.entries(server.rates));
    const lastMinute = sum([...rates.values()].map((counts) => sum(counts.slice(-60 / server.rate_step))));
    this.rules.setRates(rates, server.rate_step);
    this.feed.setChoices([...this.ruleNames, ...server.seen_rules], server.kinds);
    document.title = `${server.title} · streamsim`;
    setText(byId("title"), server.title);
    setText(byId("totals"), `${counted(lastMinute, "event")} in the last minute`);
    showStatus(server);
  }

  // Rows must not move from under someone who is reading or choosing them.
  get held() {
    const { list, items } = this.feed;
    const pointed = performance.now() - this.pointedAt < HOVER_MS;
    return this.paused || (items.length > 0 && (pointed || list.scrollTop > 0 || list.matches(":focus-visible")));
  }

  draw(fresh = false) {
    const { feed, rows, server } = this;
    if (!this.query) return;
    // A row that is held in its place still says whether its incident is over.
    const latest = new Map(rows.map((row) => [feed.keyOf(row), row]));
    const moves = fresh || !this.held;
    if (moves) this.shownOlder = this.older;
    const shown = moves ? rows : feed.items.map((row) => latest.get(feed.keyOf(row)) ?? row);
    const nothing = server.ended ? ["No events", "No rule fired."] : ["No events yet", "Each appears here as soon as a rule fires."];
    if (fresh || this.query === JSON.stringify(this.wanted)) feed.present(shown, this.chosen, nothing);

    const unseen = rows.filter((row) => !feed.nodes.has(feed.keyOf(row))).length;
    const news = `${unseen}${unseen >= PAGE_ROWS - 1 ? "+" : ""} new`;
    this.behind = unseen > 0;
    setText(byId("pause"), this.paused ? `Resume${unseen ? ` · ${news}` : ""}` : unseen ? `Show ${news}` : "Pause");
    const counts = [this.listed && whole(this.listed), this.open && `${whole(this.open)} open`];
    setText(byId("feed-count"), counts.filter(Boolean).join(" · "));
    const dropped = this.shownOlder ? 0 : server.total - server.kept;
    setText(byId("feed-note"), dropped ? `${counted(dropped, "older event")} no longer kept` : "");
    byId("feed-back").disabled = !address.get("page");
    byId("feed-on").disabled = !this.shownOlder;
    byId("pages").hidden = !server.kept;
  }

  // Fetch the event that the address names. Only the latest call has any effect.
  async loadChosen() {
    const id = address.get("event");
    const call = (this.loading = {});
    const isStale = () => this.loading !== call;
    const isNew = id !== this.chosen?.event.id;
    const show = (story, drawing) => {
      if (isStale()) return;
      this.chosen = story;
      this.detail.show(story, drawing);
      byId("watch").hidden = !story.can_watch_for;
      this.notThis.show(story);
      this.draw();
    };
    const clear = (...words) => {
      this.chosen = null;
      this.detail.clear(...words);
      this.draw();
    };
    try {
      if (!id) return clear();
      const drawing = ask("api/samples", { id }).then(
        (samples) => ({ samples, why: "The points around it are not at hand." }),
        (error) => (isNew ? { why: `The points around it could not be read: ${error.message}` } : this.detail.drawing),
      );
      const story = await ask("api/event", { id });
      const meanwhile = isNew ? { why: "Reading the points around it…" } : this.detail.drawing;
      const soon = await Promise.race([drawing, new Promise((done) => setTimeout(done, SAMPLES_MS))]);
      show(story, soon ?? meanwhile);
      if (!soon) show(story, await drawing);
    } catch (error) {
      if (!isStale() && (isNew || error.status === 404)) clear("This event cannot be shown", error.message);
    } finally {
      if (!isStale()) Object.assign(this, { loading: null, loadedAt: performance.now() });
    }
  }

  fail(error) {
    if (error.status === 401) {
      setText(byId("sign-in-error"), sessionStorage.token ? "That token was refused." : "");
      if (!byId("sign-in").open) byId("sign-in").showModal();
      return setStatus("waiting", "Locked");
    }
    if (error.status === 400 && address.get("page")) return this.feed.turn({}); // a mangled link
    showDisconnected(error, this.server, this.answeredAt);
  }
}

const live = new Live();
live.run();
