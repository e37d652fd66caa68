// A chart for each resource: its use, its limit, the forecast, alerts, steps and phases.
import { Chart, legend, rowsWithin, sizeRange } from "./chart.js";
import { el, Keyed, Part } from "./dom.js";
import { rateText, sizeText } from "./format.js";
import {
  forecastOf,
  paintAlerts,
  paintEnd,
  paintForecast,
  paintLimit,
  paintPhases,
  paintSteps,
  phasePalette,
} from "./marks.js";
import { colour, pick, say } from "./preferences.js";
import { zoomButtons } from "./timespan.js";

/** The forecast may take up to this many times the width of the past. */
const furthestForecast = 2;
/** A limit of more than this many times the peak is not drawn, because it would flatten the curve. */
const highestLimit = 4;

/** The time that the curves and their forecasts cover, and where the curves end. */
export function extentOf(resources) {
  const from = Math.min(...resources.map(({ curve }) => curve.start));
  const until = Math.max(...resources.map(({ curve }) => curve.end));
  const past = until - from;
  const ends = resources
    .map(forecastOf)
    .filter((forecast) => forecast)
    .map(({ from: start, expected, high }) =>
      expected > furthestForecast * past
        ? until + past / 2
        : start + Math.min(1.1 * high, 2 * expected, furthestForecast * past) + 0.02 * past,
    );
  // The cross where a job died needs room.
  const margin = (resources.some((each) => each.ran_out) ? 0.03 : 0.01) * past;
  return [from > 0 && from < past / 10 ? 0 : from, Math.max(until + margin, ...ends), until];
}

function isLimitShown({ limit, peak }, forecast, until) {
  return limit !== null && limit <= highestLimit * Math.max(peak, forecast?.sizeAt(until) ?? 0);
}

function timelinePlot(resource, { alerts, phases }, timespan) {
  const { curve, limit } = resource;
  const forecast = forecastOf(resource);
  const rows = curve.t.map((t, index) => [t, [curve.low[index], curve.high[index], curve.high[index]]]);
  return {
    rows,
    isPastOnly: !forecast && !resource.ran_out,
    options: {
      labels: ["t", "used"],
      colors: [colour("series-0")],
      customBars: true,
      fillAlpha: 0.25,
      drawPoints: rows.length < 40,
      pointSize: 2.5,
    },
    range(from, until, isZoomed) {
      const sizes = rowsWithin(rows, from, until).flatMap((row) => row[1]);
      if (forecast && until > forecast.from)
        sizes.push(forecast.sizeAt(until, forecast.low), forecast.sizeAt(Math.max(from, forecast.from), forecast.high));
      // Leave room above the peak, because a curve at the top of its chart looks like full memory.
      if (!isZoomed) sizes.push(isLimitShown(resource, forecast, until) ? limit : 1.3 * resource.peak);
      return sizeRange(sizes, isZoomed);
    },
    underlay(context, area, graph) {
      context.save();
      context.beginPath();
      context.rect(area.x, area.y, area.w, area.h);
      context.clip();
      paintPhases(context, area, graph, phases, curve.end);
      paintSteps(context, area, graph, curve);
      paintLimit(context, graph, curve, limit, timespan.whole[1]);
      if (forecast) paintForecast(context, area, graph, forecast);
      paintAlerts(context, area, graph, alerts);
      context.restore();
      if (resource.ran_out) paintEnd(context, graph, curve, resource.used);
    },
    readout(row) {
      const [low, high] = [curve.low[row], curve.high[row]].map((size) => sizeText(size));
      const phase = phases.findLast(({ t }) => t <= curve.t[row])?.name;
      const reach = (timespan.shown[1] - timespan.shown[0]) / 100;
      const near = alerts.findLast(({ t }) => Math.abs(t - curve.t[row]) <= reach);
      return [
        [say("Use", "用量"), low === high ? high : `${low} – ${high}`],
        curve.limit[row] !== null && [say("Limit", "上限"), sizeText(curve.limit[row])],
        curve.step[row] !== null && [say("Step", "步数"), String(curve.step[row])],
        phase && [say("Phase", "阶段"), phase],
        near && [say("Alert", "告警"), pick(near.words).label],
      ];
    },
  };
}

function timelineHeading({ subject, label, verdict, verdictText, growth, peak, limit, critical }) {
  const tone = { leak: critical ? "bad" : "warning", stable: "good", unknown: "plain" }[verdict];
  const state = pick(verdictText) + (growth ? ` ${rateText(growth)}` : "");
  const limitText = limit ? `${say("limit", "上限")} ${sizeText(limit)}` : say("limit unknown", "上限未知");
  return [
    el("h3", {}, pick(subject)),
    el("span", { class: `badge ${tone}` }, state),
    el(
      "span",
      { class: "figures" },
      `${say("peak", "峰值")} ${sizeText(peak)} · ${limitText}${label ? ` (${label})` : ""}`,
    ),
  ];
}

function timelineLegend(resource, { alerts, phases }, timespan) {
  const forecast = forecastOf(resource);
  const isOnChart = isLimitShown(resource, forecast, timespan.whole[1]);
  const tones = new Map(alerts.map(({ tone, words }) => [tone, pick(words).label]));
  return [
    [say("use", "用量"), "series-0"],
    resource.limit && [
      isOnChart ? say("limit", "上限") : say("limit, far above the chart", "上限（远高于图示范围）"),
      "bad",
      "dashed",
    ],
    forecast && [say("forecast, with its likely range", "预测及其大致范围"), "forecast", "band"],
    resource.ran_out && [say("ran out", "耗尽"), "bad", "cross"],
    ...[...tones].map(([tone, label]) => [label, tone, "mark"]),
    ...[...phasePalette(phases)].slice(0, 7).map(([name, shade]) => [name, shade, "strip"]),
  ];
}

function resourceCard({ resource: first }, timespan) {
  const heading = new Part(timelineHeading, el("header"));
  const key = new Part(legend);
  const chart = new Chart(timespan, first.name, pick(first.subject));
  const node = el("div", { class: "card" }, heading.node, chart.node, key.node);
  return {
    node,
    show({ resource, view }) {
      const { subject, label, verdict, verdict_text: verdictText, forecast, peak, limit, critical } = resource;
      const concerns = ({ resource: name, gpu }) =>
        name ? name === resource.name : gpu === null || gpu === resource.gpu;
      const marks = { phases: view.phases, alerts: view.alerts.filter(concerns) };
      // Many healthy GPUs must not push the cause of a leak far down the page.
      node.classList.toggle("prominent", resource === view.resources[0] || verdict === "leak");
      heading.show({
        subject,
        label,
        peak,
        limit,
        critical,
        verdict,
        verdictText,
        growth: forecast.growth_bytes_per_s,
      });
      key.show(timelineLegend(resource, marks, timespan));
      chart.show(timelinePlot(resource, marks, timespan));
    },
    destroy: () => chart.destroy(),
  };
}

export class Timelines {
  constructor(timespan) {
    const create = (item) => resourceCard(item, timespan);
    this.main = new Keyed(el("div", { class: "cards paired" }), create);
    this.lesser = new Keyed(el("div", { class: "cards paired" }), create);
    this.more = el("details", {}, el("summary", {}, say("Other series", "其他序列")), this.lesser.node);
    const title = el("header", {}, el("h2", {}, say("Timeline", "时间线")), zoomButtons(timespan));
    this.node = el("section", { id: "timeline" }, title, this.main.node, this.more);
  }

  show(view) {
    const items = view.resources.filter((each) => !each.part_of).map((resource) => ({ resource, view }));
    const nameOf = ({ resource }) => resource.name;
    const lesser = items.filter(({ resource }) => !resource.notable);
    this.node.hidden = items.length === 0;
    this.more.hidden = lesser.length === 0;
    this.main.show(
      items.filter(({ resource }) => resource.notable),
      nameOf,
    );
    this.lesser.show(lesser, nameOf);
  }

  destroy() {
    this.main.destroy();
    this.lesser.destroy();
  }
}
