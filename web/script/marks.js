// What is painted behind a timeline's curve: phases, steps, the forecast and alerts.
import { colour, say } from "./preferences.js";

const markFont = "11px system-ui, sans-serif";
const phaseColours = 7;

/** The corners of the forecast: from the last sample to the earliest, expected and latest time at the limit. */
export function forecastOf({ forecast, curve, used, limit, ran_out: hasRunOut }) {
  const { eta_s: expected, eta_low_s: low, eta_high_s: high } = forecast;
  if (expected === null || !limit || hasRunOut) return null;
  // The forecast starts at the last sample before the job began to shut down.
  const last = curve.high.findLastIndex((size) => size >= used);
  const from = curve.last >= used || last < 0 ? curve.end : curve.t[last];
  const start = Math.min(used, limit);
  const sizeAt = (time, left = expected) =>
    time >= from + left ? limit : start + ((limit - start) * (time - from)) / left;
  return { from, start, limit, expected, low, high, sizeAt };
}

export function paintForecast(context, area, graph, forecast) {
  const corner = (left) => graph.toDomCoords(forecast.from + left, forecast.limit);
  const origin = graph.toDomCoords(forecast.from, forecast.start);
  // A canvas loses lines whose ends are millions of pixels away.
  const edge = graph.toDataXCoord(area.x + area.w);
  const within = (left) =>
    forecast.from + left > edge ? graph.toDomCoords(edge, forecast.sizeAt(edge, left)) : corner(left);
  if (edge <= forecast.from) return;
  context.fillStyle = context.strokeStyle = colour("forecast");
  context.globalAlpha = 0.2;
  context.beginPath();
  context.moveTo(...origin);
  context.lineTo(...within(forecast.low));
  if (forecast.from + forecast.low < edge) context.lineTo(...corner(Math.min(forecast.high, edge - forecast.from)));
  context.lineTo(...within(forecast.high));
  context.fill();
  context.globalAlpha = 1;
  context.lineWidth = 1.75;
  context.setLineDash([5, 4]);
  context.beginPath();
  context.moveTo(...origin);
  context.lineTo(...within(forecast.expected));
  context.stroke();
  context.setLineDash([]);
}

export function paintLimit(context, graph, curve, limit, until) {
  context.strokeStyle = colour("bad");
  context.lineWidth = 1.25;
  context.setLineDash([2, 3]);
  context.beginPath();
  curve.limit.forEach((size, index) => {
    if (size !== null) context.lineTo(...graph.toDomCoords(index === 0 ? curve.start : curve.t[index], size));
  });
  if (limit) context.lineTo(...graph.toDomCoords(until, limit));
  context.stroke();
  context.setLineDash([]);
}

export function paintAlerts(context, area, graph, alerts) {
  for (const { t, tone } of alerts) {
    const x = Math.round(graph.toDomXCoord(t)) + 0.5;
    context.fillStyle = colour(tone);
    context.globalAlpha = 0.35;
    context.fillRect(x - 0.5, area.y, 1, area.h);
    context.globalAlpha = 1;
    context.beginPath();
    for (const [right, down] of [
      [-5, 0],
      [5, 0],
      [0, 8],
    ])
      context.lineTo(x + right, area.y + down);
    context.fill();
  }
}

/** A cross where the job died. */
export function paintEnd(context, graph, curve, used) {
  const last = Math.max(
    0,
    curve.high.findLastIndex((high) => high >= used),
  );
  const [x, y] = graph.toDomCoords(curve.t[last], curve.high[last]);
  context.strokeStyle = colour("bad");
  context.lineWidth = 2.5;
  context.beginPath();
  for (const side of [-6, 6]) {
    context.moveTo(x - 6, y - side);
    context.lineTo(x + 6, y + side);
  }
  context.stroke();
}

/** Each phase's name, with the name of its colour. */
export function phasePalette(phases) {
  const names = [...new Set(phases.map((phase) => phase.name))].filter((name) => name);
  return new Map(names.map((name, index) => [name, index < phaseColours ? `series-${(index + 2) % 7}` : "faint"]));
}

export function paintPhases(context, area, graph, phases, end) {
  // Paint one name at a time. Where phases are dense, the short ones then lie on top of the first, which is the usual one.
  for (const [name, shade] of phasePalette(phases)) {
    context.fillStyle = colour(shade);
    phases.forEach((phase, index) => {
      if (phase.name !== name) return;
      const [left, right] = [phase.t, phases[index + 1]?.t ?? end].map((time) => graph.toDomXCoord(time));
      context.fillRect(left, area.y + area.h - 5, Math.max(right - left, 1), 5);
    });
  }
}

/** Round step numbers, at the times when the job reached them. */
export function paintSteps(context, area, graph, curve) {
  const [from, until] = graph.xAxisRange();
  const shown = curve.t
    .map((t, index) => [t, curve.step[index]])
    .filter(([t, step]) => step && t >= from && t <= until);
  if (shown.length < 2) return;
  const [[firstTime, firstStep], [lastTime, lastStep]] = [shown[0], shown.at(-1)];
  const room = Math.max(1, (graph.toDomXCoord(lastTime) - graph.toDomXCoord(firstTime)) / 110);
  const least = Math.max(1, (lastStep - firstStep) / room);
  const decade = 10 ** Math.floor(Math.log10(least));
  const stride = [1, 2, 5, 10].map((factor) => factor * decade).find((each) => each >= least);
  context.font = markFont;
  context.fillStyle = colour("muted");
  let free = area.x;
  for (let index = 1; index < shown.length; index += 1) {
    const [[earlier, before], [later, after]] = [shown[index - 1], shown[index]];
    for (let step = (Math.floor(before / stride) + 1) * stride; step <= after; step += stride) {
      const x = graph.toDomXCoord(earlier + ((later - earlier) * (step - before)) / (after - before));
      const label = say(`step ${step.toLocaleString("en")}`, `第 ${step} 步`);
      const end = x + 4 + context.measureText(label).width;
      if (x < free || end > area.x + area.w) continue;
      context.fillRect(x, area.y + area.h - 19, 1, 19);
      context.fillText(label, x + 4, area.y + area.h - 10);
      free = end + 8;
    }
  }
}
