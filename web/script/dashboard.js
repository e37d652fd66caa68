// The live page: the list of jobs or one of them, and how fresh that is.
import { Connection, repeatedly } from "./connection.js";
import { el, fill, Part } from "./dom.js";
import { durationText } from "./format.js";
import { jobsView } from "./jobs.js";
import { ReportPage } from "./report.js";
import { say } from "./words.js";

const connection = new Connection();
/** What was last heard outlives a change of language or theme, since the server may be gone by then. */
const heard = { at: Date.now(), overview: null, views: new Map() };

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

function troubleText(trouble) {
  return {
    lost: say(
      "Connection lost: the job may have ended, or oomcast was stopped. Trying again.",
      "连接已断开：任务可能已结束，或 oomcast 已停止。正在重试。",
    ),
    stale: say("oomcast answers, but has taken no sample lately.", "oomcast 有响应，但最近没有采样。"),
    gone: say("This job has ended, or is no longer watched.", "该任务已结束，或不再被监视。"),
  }[trouble];
}

export class DashboardPage {
  constructor(timespan, pulse) {
    this.key = openedKey();
    this.pulse = pulse;
    this.age = el("span", { "aria-live": "off" });
    this.trouble = new Part(
      (kind) =>
        kind && el("p", { id: "trouble", class: `notice ${kind}`, role: "alert" }, troubleText(kind), " ", this.age),
    );
    this.token = new Part((state) => state && tokenForm(state === "refused"));
    this.content = this.key === null ? new Part(jobsView) : new ReportPage(timespan);
    const back = this.key !== null && el("nav", {}, el("a", { href: "#" }, say("← All jobs", "← 所有任务")));
    this.node = el("div", {}, this.trouble.node, this.token.node, back, this.content.node);
    this.trouble.node.className = "sticky";
    this.content.node.hidden = true;
  }

  show() {
    for (const key of heard.views.keys()) if (key !== this.key) heard.views.delete(key);
    if (this.key === null) document.title = "oomcast";
    this.#showHeard();
    this.stop = repeatedly((isStopped) => this.#update(isStopped));
  }

  destroy() {
    this.stop();
    this.content.destroy?.();
  }

  #showHeard() {
    const data = this.key === null ? heard.overview : heard.views.get(this.key);
    this.content.node.hidden = !data;
    if (data) this.content.show(data);
    return Boolean(data);
  }

  /** Returns the trouble, if there is any. */
  async #ask() {
    try {
      const hadToken = connection.hasToken;
      heard.overview = (await connection.ask("api/overview")) ?? heard.overview;
      this.token.show(heard.overview.redacted && (hadToken ? "refused" : "wanted"));
      if (this.key !== null) {
        const { jobs, total } = heard.overview;
        const mayBeThere = total > jobs.length || jobs.some((job) => job.key === this.key);
        const view = mayBeThere && (await connection.ask(`api/view/${encodeURIComponent(this.key)}`));
        if (!view) return "gone";
        heard.views.set(this.key, view);
      }
      if (heard.overview.stale) return "stale";
      heard.at = Date.now();
      return null;
    } catch {
      return "lost";
    }
  }

  async #update(isStopped) {
    const trouble = await this.#ask();
    if (isStopped()) return;
    const hasData = this.#showHeard();
    const age = durationText((Date.now() - heard.at) / 1000);
    fill(
      this.age,
      hasData && trouble !== "stale" && say(`What you see is ${age} old.`, `当前显示的是 ${age}前的数据。`),
    );
    this.trouble.show(trouble);
    this.content.node.classList.toggle("old", trouble !== null);
    this.pulse.className = `badge ${trouble ? "bad" : "good"}`;
    fill(this.pulse, trouble ? say("Not live", "未更新") : say("Live", "实时"));
  }
}
