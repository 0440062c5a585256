// The live page asks for what is new, and asks again only once it has drawn the answer.

const POLL_MS = 500;
const MOST_ROWS = 500;
const HOVER_MS = 2000;

// Takes any token out of the address, and returns the event that it names.
function followLink() {
  const linked = new URLSearchParams(location.hash.slice(1));
  if (linked.has("token")) {
    // A header cannot hold other characters, and the request would fail as if the server were down.
    sessionStorage.token = linked.get("token").replace(/[^ -~]/g, "?");
    linked.delete("token");
    history.replaceState(null, "", linked.has("event") ? `#${linked}` : location.pathname);
  }
  return linked.get("event");
}

async function request(path, options, patience) {
  const headers = { ...options.headers, ...(sessionStorage.token && { Authorization: `Bearer ${sessionStorage.token}` }) };
  const response = await fetch(path, { ...options, headers, signal: AbortSignal.timeout(patience) }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response.json();
  throw Object.assign(new Error(await response.text()), { status: response.status });
}

const ask = (path, query) => request(`${path}?${new URLSearchParams(query)}`, {}, 8000);

// A first rule of its kind is compiled before the answer comes.
function tell(path, content) {
  const headers = { "Content-Type": "application/json" };
  return request(path, { method: "POST", headers, body: JSON.stringify(content) }, 120000);
}

class Live {
  server = {};
  rows = [];
  after = 0; // the number of the newest event that `rows` has considered
  edition = 0; // changes with the filters, which outdates an answer that is on its way
  fresh = true;
  paused = false;
  pointedAt = -Infinity;

  constructor() {
    this.feed = new EventList((row, how) => this.choose(row.event, how), () => this.restart());
    this.detail = new Detail();
    this.rules = new RuleList();
    const form = new NewRuleForm();
    byId("watch").addEventListener("click", async () => {
      const { event, suggestion } = this.chosen;
      // Another rule may have taken the suggested name since.
      const latest = await ask("api/event", { id: event.id }).catch(() => null);
      form.open(event, latest?.suggestion ?? suggestion, this.server);
    });
    byId("pause").addEventListener("click", () => {
      this.paused = !this.paused && !this.behind;
      this.pointedAt = -Infinity;
      if (!this.paused) this.feed.list.scrollTop = 0;
      this.draw();
    });
    this.feed.list.addEventListener("pointermove", () => (this.pointedAt = performance.now()));
    this.feed.list.addEventListener("keydown", (press) => press.key === "Enter" && byId("watch").focus());
    byId("sign-in-form").addEventListener("submit", (submission) => {
      submission.preventDefault();
      sessionStorage.token = byId("token").value.trim();
      this.wake?.();
    });
    this.link = followLink();
    addEventListener("hashchange", () => (this.link = followLink()));
  }

  restart() {
    Object.assign(this, { after: 0, fresh: true, edition: this.edition + 1 });
    this.wake?.();
  }

  async run() {
    for (;;) {
      const { edition } = this;
      await this.poll().catch((error) => this.fail(error));
      if (edition !== this.edition) continue;
      await new Promise((wake) => setTimeout((this.wake = wake), document.hidden ? 10 * POLL_MS : POLL_MS));
    }
  }

  async poll() {
    const { edition, after, feed } = this;
    const rules = this.server.rules_version ?? "";
    const server = await ask("api/feed", { ...feed.filter, after, limit: feed.limit, rules });
    if (edition !== this.edition) return;
    if (after && server.run !== this.server.run) return this.restart();
    this.server = server;
    this.answeredAt = new Date();
    this.after = server.total;
    this.rows = [...server.rows, ...(after ? this.rows : [])].slice(0, feed.limit);
    byId("sign-in").close();
    if (server.rules) {
      this.rules.setRules(server.rules);
      this.ruleNames = server.rules.map((rule) => rule.name);
    }
    this.drawServer();
    this.draw();
    if (this.link) this.choose({ id: this.link }, "link");
    else if (!feed.chosen && this.rows.length) feed.choose(this.rows.find((row) => row.event.kind !== "resolved") ?? this.rows[0]);
    this.link = null;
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
    setText(byId("failures"), server.failures.join(" "));
    byId("failures").hidden = !server.failures.length;
    if (server.problem) this.setStatus("waiting", "Waiting", `${server.problem}.`);
    else if (server.ended) this.setStatus("ended", "Input ended");
    else this.setStatus("live", "Live");
  }

  // Rows must not move from under someone who is reading or choosing them.
  get held() {
    const { list, items } = this.feed;
    const pointed = performance.now() - this.pointedAt < HOVER_MS;
    return this.paused || (items.length > 0 && (pointed || list.scrollTop > 0 || list.matches(":focus-visible")));
  }

  draw() {
    const { feed, rows, server } = this;
    if (this.fresh || !this.held) {
      const nothing = server.ended
        ? ["No events", "The input has ended, and no rule fired."]
        : ["No events yet", "Each appears here as soon as a rule fires."];
      feed.present(rows, rows.length === feed.limit && feed.limit < MOST_ROWS, nothing);
      this.fresh = false;
    }
    const unseen = rows.filter((row) => !feed.nodes.has(row.event.id)).length;
    const news = `${unseen}${unseen === feed.limit ? "+" : ""} new`;
    this.behind = unseen > 0;
    setText(byId("pause"), this.paused ? `Resume${unseen ? ` · ${news}` : ""}` : unseen ? `Show ${news}` : "Pause");
    setText(byId("feed-count"), server.total ? whole(server.total) : "");
  }

  async choose(brief, how) {
    this.feed.mark(brief.id);
    let chosen;
    let why = "This event carries no shape: the workers have shapes turned off.";
    try {
      chosen = await ask("api/event", { id: brief.id });
    } catch (error) {
      if (how === "link") return toast(error.message);
      [chosen, why] = [{ event: brief }, error.message];
    }
    if (this.feed.chosen !== brief.id) return;
    this.chosen = chosen;
    this.detail.show(chosen.event, chosen.template, why);
    byId("watch").disabled = !chosen.suggestion;
    byId("watch").title = chosen.suggestion ? "" : "This needs a shape with no missing values.";
    if (how) history.replaceState(null, "", `#${new URLSearchParams({ event: brief.id })}`);
    if (how === "click") byId("detail").scrollIntoView({ block: "nearest" });
  }

  fail(error) {
    if (error.status === 401) {
      setText(byId("sign-in-error"), sessionStorage.token ? "That token was refused." : "");
      if (!byId("sign-in").open) byId("sign-in").showModal();
      return this.setStatus("waiting", "Locked");
    }
    const since = this.answeredAt ? ` This is the page as of ${timeText(Math.floor(this.answeredAt / 1000))}.` : "";
    this.setStatus("lost", "Disconnected", `${error.message}${since} Trying again.`);
  }

  setStatus(state, label, banner = "") {
    byId("status").dataset.state = state;
    setText(byId("status"), label);
    setText(byId("banner"), banner);
    byId("banner").hidden = !banner;
    document.body.classList.toggle("stale", Boolean(banner));
  }
}

const live = new Live();
live.run();
