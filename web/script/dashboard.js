// The live page: it polls the server for the list of jobs or for one job, and shows how old the data is.
import { el, fill, Part } from "./dom.js";
import { durationText } from "./format.js";
import { jobsView } from "./jobs.js";
import { say, stored } from "./preferences.js";
import { ReportPage } from "./report.js";

const pollPeriodMs = 2000;
const requestTimeoutMs = 5000;

/** The token stays in this tab, and goes only to the server that the page came from. */
class Connection {
  #token = stored("sessionStorage", "token");

  /** Takes the token from the URL. If it can be stored for a reload, it is removed from the address bar. */
  constructor() {
    const given = new URLSearchParams(location.search).get("token");
    if (!given) return;
    this.token = given;
    if (stored("sessionStorage", "token")) history.replaceState(null, "", location.pathname + location.hash);
  }

  get hasToken() {
    return Boolean(this.#token);
  }

  set token(token) {
    // An HTTP header can hold only printable ASCII.
    this.#token = stored("sessionStorage", "token", token.replace(/[^ -~]/g, "?").trim());
  }

  /** Returns null for a 404. Throws if the server does not respond. */
  async get(path) {
    const headers = this.#token ? { Authorization: `Bearer ${this.#token}` } : {};
    const response = await fetch(path, { headers, signal: AbortSignal.timeout(requestTimeoutMs) });
    if (response.status === 404) return null;
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return response.json();
  }
}

/** Calls `work` now and then periodically, except while the tab is hidden. Returns a function that stops the polling. */
function poll(work) {
  let timer;
  let isStopped = false;
  const next = async () => {
    try {
      if (!document.hidden || timer === undefined) await work(() => isStopped);
    } finally {
      if (!isStopped) timer = setTimeout(next, pollPeriodMs);
    }
  };
  next();
  return () => {
    isStopped = true;
    clearTimeout(timer);
  };
}

const connection = new Connection();
/** The last data received is kept across a change of language or theme, since the server may be gone by then. */
const received = { at: Date.now(), overview: null, views: new Map() };

function openedKey() {
  return new URLSearchParams(location.hash.slice(1)).get("job");
}

function tokenForm(isRefused) {
  const label = say("Token", "令牌");
  const field = el("input", { type: "password", "aria-label": label, placeholder: label, autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    connection.token = field.value;
  };
  const text = isRefused
    ? say("That is not the server's token.", "令牌不正确。")
    : say(
        "Commands, findings and code are hidden. Open the URL that oomcast printed, or type its token.",
        "命令、分析结果和代码已隐藏。请打开 oomcast 输出的网址，或输入其中的令牌。",
      );
  return el("form", { class: "notice", onsubmit }, el("span", {}, text), field, el("button", {}, say("Show", "显示")));
}

function problemText(problem) {
  return {
    lost: say(
      "Connection lost: the job may have ended, or oomcast was stopped. Trying again.",
      "连接已断开：任务可能已结束，或 oomcast 已停止。正在重试。",
    ),
    stale: say("oomcast responds, but has not taken a sample recently.", "oomcast 有响应，但最近没有采样。"),
    gone: say("This job has ended, or is no longer watched.", "该任务已结束，或不再被监视。"),
  }[problem];
}

export class DashboardPage {
  constructor(timespan, liveBadge) {
    this.key = openedKey();
    this.liveBadge = liveBadge;
    this.age = el("span", { "aria-live": "off" });
    this.problem = new Part(
      (kind) =>
        kind && el("p", { id: "problem", class: `notice ${kind}`, role: "alert" }, problemText(kind), " ", this.age),
    );
    this.token = new Part((state) => state && tokenForm(state === "refused"));
    this.content = this.key === null ? new Part(jobsView) : new ReportPage(timespan);
    const back = this.key !== null && el("nav", {}, el("a", { href: "#" }, say("← All jobs", "← 所有任务")));
    this.node = el("div", {}, this.problem.node, this.token.node, back, this.content.node);
    this.problem.node.className = "sticky";
    this.content.node.hidden = true;
  }

  show() {
    for (const key of received.views.keys()) if (key !== this.key) received.views.delete(key);
    if (this.key === null) document.title = "oomcast";
    this.#showReceived();
    this.stop = poll((isStopped) => this.#update(isStopped));
  }

  destroy() {
    this.stop();
    this.content.destroy?.();
  }

  #showReceived() {
    const data = this.key === null ? received.overview : received.views.get(this.key);
    this.content.node.hidden = !data;
    if (data) this.content.show(data);
    return Boolean(data);
  }

  /** Returns the kind of problem, or null. */
  async #fetch() {
    try {
      const hadToken = connection.hasToken;
      received.overview = (await connection.get("api/overview")) ?? received.overview;
      this.token.show(received.overview.redacted && (hadToken ? "refused" : "wanted"));
      if (this.key !== null) {
        const { jobs, total } = received.overview;
        const mayBeThere = total > jobs.length || jobs.some((job) => job.key === this.key);
        const view = mayBeThere && (await connection.get(`api/view/${encodeURIComponent(this.key)}`));
        if (!view) return "gone";
        received.views.set(this.key, view);
      }
      if (received.overview.stale) return "stale";
      received.at = Date.now();
      return null;
    } catch {
      return "lost";
    }
  }

  async #update(isStopped) {
    const problem = await this.#fetch();
    if (isStopped()) return;
    const hasData = this.#showReceived();
    const age = durationText((Date.now() - received.at) / 1000);
    fill(
      this.age,
      hasData && problem !== "stale" && say(`What you see is ${age} old.`, `当前显示的是 ${age}前的数据。`),
    );
    this.problem.show(problem);
    this.content.node.classList.toggle("old", problem !== null);
    this.liveBadge.className = `badge ${problem ? "bad" : "good"}`;
    fill(this.liveBadge, problem ? say("Not live", "未更新") : say("Live", "实时"));
  }
}
