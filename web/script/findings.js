// Each cause of growth, with the source lines around it; and why the job failed.
import { el, prose, section } from "./dom.js";
import { pick, say } from "./words.js";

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

export function factList(pairs) {
  return el(
    "dl",
    { class: "facts" },
    pairs.map(([label, value]) => [el("dt", {}, label), el("dd", {}, value)]),
  );
}

/** What the first screen has advised already is not repeated. */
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
