// One job, from a file or live: `show` may be called again and again, and keeps what the reader has done.
import { answerView } from "./answer.js";
import { Breakdown } from "./breakdown.js";
import { el, Part } from "./dom.js";
import { environmentView, happeningsView, jobView } from "./facts.js";
import { failureView, findingsView } from "./findings.js";
import { Flame } from "./flame.js";
import { clock } from "./format.js";
import { extentOf, Timelines } from "./timeline.js";
import { pick } from "./words.js";

export class ReportPage {
  constructor(timespan) {
    this.timespan = timespan;
    this.parts = {
      job: new Part(jobView),
      answer: new Part(({ answer, hasRunOut }) => answerView(answer, hasRunOut)),
      timelines: new Timelines(timespan),
      failure: new Part(failureView),
      findings: new Part(findingsView),
      flame: new Flame(),
      breakdown: new Breakdown(timespan),
      happenings: new Part(happeningsView),
      environment: new Part(environmentView),
    };
    this.node = el(
      "div",
      {},
      Object.values(this.parts).map((part) => part.node),
    );
  }

  show(view) {
    const { name, run, resources, environment, notices } = view;
    const answer = pick(view.answer);
    const { parts } = this;
    document.title = `${answer.verdict.brief} · ${name}`;
    if (resources.length > 0) this.timespan.setWhole(...extentOf(resources.filter((each) => !each.part_of)));
    clock.origin = run ? 0 : this.timespan.whole[0];
    parts.job.show({ name, run });
    parts.answer.show({ answer, hasRunOut: view.ran_out });
    parts.failure.show(view.failure);
    parts.findings.show({ findings: view.findings, advised: answer.actions });
    parts.flame.show(view);
    parts.happenings.show(view.happenings);
    parts.environment.show({ environment, notices, id: run?.id, pid: run?.pid });
    parts.timelines.show(view);
    parts.breakdown.show(view);
  }

  destroy() {
    this.parts.timelines.destroy();
    this.parts.breakdown.destroy();
  }
}
