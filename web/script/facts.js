// The plain parts of a report: which job it is, its alerts and its environment.
import { el, prose, section } from "./dom.js";
import { factList } from "./findings.js";
import { dateText, elapsedText } from "./format.js";
import { pick, say } from "./words.js";

export function jobView({ name, run }) {
  const facts =
    run &&
    [pick(run.ending).replace(/[.。]$/, ""), run.host, run.started > 0 && dateText(run.started)].filter((fact) => fact);
  return el(
    "div",
    { id: "job" },
    el("code", { tabindex: name.length > 120 ? 0 : null }, name),
    run && el("p", {}, facts.join(" · ")),
  );
}

export function happeningsView(happenings) {
  if (happenings.length === 0) return null;
  const row = ({ t, tone, words }) =>
    el(
      "li",
      {},
      el("span", { class: "figures" }, elapsedText(t)),
      el("span", { class: `badge ${tone}` }, pick(words).label),
      el("span", {}, pick(words).text),
    );
  return section("alerts", say("Alerts", "告警"), el("ol", { class: "card" }, happenings.map(row)));
}

export function environmentView({ environment, id, pid, notices }) {
  const labels = new Map([
    ["program", say("Program", "程序")],
    ["gpus", "GPU"],
    ["driver", say("Driver", "驱动")],
    ["memory", say("Machine's memory", "机器内存")],
    ["system", say("System", "系统")],
    ["kernel", say("Kernel", "内核")],
    ["interval", say("Time between samples", "采样间隔")],
  ]);
  const known = [...labels].filter(([name]) => Object.hasOwn(environment, name));
  const pairs = [
    id && [say("Run", "运行编号"), id],
    pid > 0 && ["pid", String(pid)],
    ...known.map(([name, label]) => [label, environment[name]]),
    ...Object.entries(environment).filter(([name]) => !labels.has(name)),
  ].filter((pair) => pair);
  const notes = notices.map((notice) => el("li", {}, prose(notice)));
  return [
    notes.length > 0 && section("notes", say("Notes", "备注"), el("ul", { class: "card" }, notes)),
    pairs.length > 0 &&
      section("environment", say("Environment", "运行环境"), el("div", { class: "card" }, factList(pairs))),
  ];
}
