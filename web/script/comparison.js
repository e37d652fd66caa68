// Two runs side by side.
import { el, fill, Keyed, section } from "./dom.js";
import { linesCard } from "./lines.js";
import { pick, say } from "./preferences.js";
import { assessmentView } from "./sections.js";
import { zoomButtons } from "./timespan.js";

function comparisonTable(groups) {
  const row = ([label, ...sides]) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, label),
      sides.map((side) => el("td", {}, side)),
    );
  const group = ({ title, rows }) =>
    el("tbody", {}, el("tr", {}, el("th", { scope: "rowgroup", colspan: 3 }, title)), rows.map(row));
  const headings = [say("Before", "之前"), say("After", "之后")].map((text) => el("th", { scope: "col" }, text));
  return el("table", { class: "contrasts" }, el("thead", {}, el("tr", {}, el("td"), headings)), groups.map(group));
}

export class ComparisonPage {
  node = el("div");

  constructor(timespan) {
    this.timespan = timespan;
    this.cards = new Keyed(el("div", { class: "cards" }), (item) => linesCard(item, timespan));
  }

  show(view) {
    const assessment = pick(view.assessment);
    document.title = `${assessment.verdict.brief} · oomcast compare`;
    const cards = view.resources
      .map(({ name, subject, before, after }) => {
        const lines = [
          { label: say("before", "之前"), shade: "series-1", curve: before },
          { label: say("after", "之后"), shade: "series-0", curve: after },
        ];
        return { name, title: pick(subject), lines: lines.filter((line) => line.curve) };
      })
      .filter((card) => card.lines.length > 0);
    const title = el("header", {}, el("h2", {}, say("Timeline", "时间线")), zoomButtons(this.timespan));
    fill(
      this.node,
      assessmentView(assessment),
      cards.length > 0 && el("section", { id: "timeline" }, title, this.cards.node),
      section(
        "contrasts",
        say("Side by side", "逐项对比"),
        el("div", { class: "card" }, comparisonTable(pick(view.groups))),
      ),
    );
    this.timespan.setWhole(0, Math.max(0, ...cards.flatMap((card) => card.lines.map((line) => line.curve.end))));
    this.cards.show(cards, (card) => card.name);
  }

  destroy() {
    this.cards.destroy();
  }
}
