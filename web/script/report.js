// One job, from a file or live: `show` may be called repeatedly, and keeps the reader's zoom, search and focus.
import { Breakdown } from "./breakdown.js";
import { el, Part } from "./dom.js";
import { Flame } from "./flame.js";
import { clock } from "./format.js";
import { pick } from "./preferences.js";
import { alertsView, assessmentView, environmentView, failureView, findingsView, jobView } from "./sections.js";
import { extentOf, Timelines } from "./timeline.js";

export class ReportPage {
  constructor(timespan) {
    this.timespan = timespan;
    this.parts = {
      job: new Part(jobView),
      assessment: new Part(({ assessment, hasRunOut }) => assessmentView(assessment, hasRunOut)),
      timelines: new Timelines(timespan),
      failure: new Part(failureView),
      findings: new Part(findingsView),
      flame: new Flame(),
      breakdown: new Breakdown(timespan),
      alerts: new Part(alertsView),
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
    const assessment = pick(view.assessment);
    const { parts } = this;
    document.title = `${assessment.verdict.brief} · ${name}`;
    if (resources.length > 0) this.timespan.setWhole(...extentOf(resources.filter((each) => !each.part_of)));
    clock.origin = run ? 0 : this.timespan.whole[0];
    parts.job.show({ name, run });
    parts.assessment.show({ assessment, hasRunOut: view.ran_out });
    parts.failure.show(view.failure);
    parts.findings.show({ findings: view.findings, advised: assessment.actions });
    parts.flame.show(view);
    parts.alerts.show(view.alerts);
    parts.environment.show({ environment, notices, id: run?.id, pid: run?.pid });
    parts.timelines.show(view);
    parts.breakdown.show(view);
  }

  destroy() {
    this.parts.timelines.destroy();
    this.parts.breakdown.destroy();
  }
}
