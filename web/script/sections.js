// The parts of a report that are text: the assessment, the findings, the failure, the alerts and the environment.
import { el, prose, section } from "./dom.js";
import { dateText, elapsedText } from "./format.js";
import { pick, say } from "./preferences.js";

/** A symbol for the tone, so that the verdict does not depend on colour alone. */
export function toneSign(tone) {
  const sign = { good: "✓", warning: "!", bad: "!", plain: "?" }[tone];
  return el("span", { class: `sign ${tone}`, "aria-hidden": "true" }, sign);
}

function itemCard(id, question, { brief, detail }) {
  if (!brief) return null;
  const lead = el("p", { class: brief.length > 40 ? "lead long" : "lead" }, brief);
  return el("div", { id }, el("h2", {}, question), lead, detail && el("p", {}, prose(detail)));
}

export function assessmentView({ tone, verdict, when, why, actions }, hasRunOut = false) {
  const steps = actions.map((action) => el("li", {}, prose(action)));
  const cards = [
    itemCard("when", hasRunOut ? say("When it ran out", "何时耗尽") : say("When it runs out", "何时耗尽"), when),
    itemCard("why", say("Why", "原因"), why),
    steps.length > 0 && el("div", { id: "actions" }, el("h2", {}, say("What to do", "怎么办")), el("ol", {}, steps)),
  ].filter((card) => card);
  return el(
    "section",
    { id: "assessment", class: `card ${tone}` },
    el(
      "div",
      { class: "verdict" },
      toneSign(tone),
      el("div", {}, el("h1", {}, verdict.brief), verdict.detail && el("p", {}, prose(verdict.detail))),
    ),
    cards.length > 0 && el("div", { class: "items" }, cards),
  );
}

function sourceView({ file, line, first, lines, changed }) {
  const row = (text, index) =>
    el(
      first + index === line ? "mark" : "span",
      { class: "row" },
      el("i", { "aria-hidden": "true" }, first + index),
      `${text}\n`,
    );
  const warning = say(" (changed after the job began)", "（任务启动后该文件被修改过）");
  return el(
    "figure",
    { class: "source" },
    el("figcaption", {}, `${file}:${line}`, changed && warning),
    el("pre", { tabindex: 0, "data-key": `${file}:${line}` }, el("code", {}, lines.map(row))),
  );
}

function factList(pairs) {
  return el(
    "dl",
    { class: "facts" },
    pairs.map(([label, value]) => [el("dt", {}, label), el("dd", {}, value)]),
  );
}

/** Advice that is in `advised`, and so in the assessment already, is not repeated. */
export function findingsView({ findings, advised }) {
  const card = ({ words, source }) => {
    const { cause, share, facts, advice } = pick(words);
    return el(
      "article",
      { class: "card finding" },
      el("header", {}, el("h3", {}, cause), el("span", { class: "figures" }, share)),
      facts.length > 0 && factList(facts),
      source && sourceView(source),
      advice.filter((text) => !advised.includes(text)).map((text) => el("p", {}, prose(text))),
    );
  };
  if (findings.length === 0) return null;
  return section("findings", say("What grows", "增长来源"), el("div", { class: "cards" }, findings.map(card)));
}

export function failureView(failure) {
  if (!failure) return null;
  const { summary, evidence, notes } = failure;
  const card = el(
    "article",
    { class: "card finding" },
    summary && el("header", {}, el("h3", {}, summary)),
    el("pre", { class: "evidence" }, evidence),
    notes.filter((note) => note).map((note) => el("p", {}, prose(note))),
  );
  return section("failure", say("How the job failed", "任务失败的原因"), card);
}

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

export function alertsView(alerts) {
  if (alerts.length === 0) return null;
  const row = ({ t, tone, words }) =>
    el(
      "li",
      {},
      el("span", { class: "figures" }, elapsedText(t)),
      el("span", { class: `badge ${tone}` }, pick(words).label),
      el("span", {}, pick(words).text),
    );
  return section("alerts", say("Alerts", "告警"), el("ol", { class: "card" }, alerts.map(row)));
}

export function environmentView({ environment, id, pid, notices }) {
  const labels = new Map([
    ["program", say("Program", "程序")],
    ["gpus", "GPU"],
    ["gpu_problem", say("Why no GPU is watched", "未监视 GPU 的原因")],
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
