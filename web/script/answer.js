// The first screen: is it leaking, when does it run out, why, and what do I do.
import { el, prose } from "./dom.js";
import { say } from "./words.js";

/** So that the verdict does not rest on colour. */
export function toneSign(tone) {
  const sign = { good: "✓", warning: "!", bad: "!", plain: "?" }[tone];
  return el("span", { class: `sign ${tone}`, "aria-hidden": "true" }, sign);
}

function replyCard(id, question, { brief, detail }) {
  if (!brief) return null;
  const lead = el("p", { class: brief.length > 40 ? "lead long" : "lead" }, brief);
  return el("div", { id }, el("h2", {}, question), lead, detail && el("p", {}, prose(detail)));
}

export function answerView({ tone, verdict, when, why, actions }, hasRunOut = false) {
  const steps = actions.map((action) => el("li", {}, prose(action)));
  const cards = [
    replyCard("when", hasRunOut ? say("When it ran out", "何时耗尽") : say("When it runs out", "何时耗尽"), when),
    replyCard("why", say("Why", "原因"), why),
    steps.length > 0 && el("div", { id: "actions" }, el("h2", {}, say("What to do", "怎么办")), el("ol", {}, steps)),
  ].filter((card) => card);
  return el(
    "section",
    { id: "answer", class: `card ${tone}` },
    el(
      "div",
      { class: "verdict" },
      toneSign(tone),
      el("div", {}, el("h1", {}, verdict.brief), verdict.detail && el("p", {}, prose(verdict.detail))),
    ),
    cards.length > 0 && el("div", { class: "replies" }, cards),
  );
}
