// The dashboard's list, in the server's order: the least time left first.
import { sparkline } from "./chart.js";
import { el } from "./dom.js";
import { durationText, percentText, rateText, sizeText } from "./format.js";
import { pick, say } from "./preferences.js";
import { toneSign } from "./sections.js";

function leftText({ ended, eta_s: left }) {
  if (ended) return say("ended", "已结束");
  if (left === null) return "–";
  return left < 1 ? say("now", "随时") : durationText(left);
}

function jobRow(job) {
  const { tone, verdict, why } = pick(job.answer);
  const { history_bytes: history, used_bytes: used, limit_bytes: limit, growth_bytes_per_s: growth } = job;
  const points = history.map((size, index) => [index / Math.max(history.length - 1, 1), size]);
  const top = Math.max(...history);
  const [bottom, ceiling] = job.verdict === "leak" ? [Math.min(...history), top] : [0, 1.5 * top];
  const cell = (name, main, minor) => el("span", { class: name }, el("b", {}, main), el("small", {}, minor));
  const share = limit
    ? say(`${percentText(used / limit)} of ${sizeText(limit)}`, `${sizeText(limit)} 的 ${percentText(used / limit)}`)
    : "";
  const link = el(
    "a",
    { href: `#job=${encodeURIComponent(job.key)}`, class: `job ${tone}`, "data-key": job.key },
    toneSign(tone),
    cell("name", job.name, [job.node, job.user].filter((part) => part).join(" · ")),
    sparkline(points, bottom, ceiling),
    cell(
      "use",
      job.resource && `${sizeText(used)} ${job.resource === "host" ? say("host", "主机") : job.resource}`,
      share,
    ),
    cell("left", leftText(job), growth === null ? "" : rateText(growth)),
    cell("cause", why.brief || verdict.brief, job.place),
  );
  return el("li", {}, link);
}

export function jobsView({ jobs, total, node }) {
  const leaking = jobs.filter((job) => job.verdict === "leak").length;
  const count = say(`${total} ${total === 1 ? "job" : "jobs"}`, `${total} 个任务`);
  const state =
    leaking > 0 ? say(`, ${leaking} leaking`, `，${leaking} 个在泄漏`) : say(", none leaking", "，没有泄漏");
  const headings = [
    "",
    say("Job", "任务"),
    say("History", "走势"),
    say("Use", "用量"),
    say("Time left", "剩余时间"),
    say("Cause", "原因"),
  ];
  const more = say(`Only the ${jobs.length} most urgent jobs are shown.`, `仅显示最紧迫的 ${jobs.length} 个。`);
  return [
    el(
      "header",
      { class: "overview" },
      el("h1", {}, total > 0 ? count + state : say("No job is being watched", "没有正在监视的任务")),
      el("p", {}, node, total > jobs.length && ` · ${more}`),
    ),
    total > 0 &&
      el(
        "div",
        { class: "card jobs" },
        el(
          "div",
          { class: "job headings", "aria-hidden": "true" },
          headings.map((text) => el("span", {}, text)),
        ),
        el("ol", { id: "jobs" }, jobs.map(jobRow)),
      ),
  ];
}
