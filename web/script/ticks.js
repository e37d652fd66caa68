// Round numbers for the axes, in the form that dygraphs asks of a ticker.
import { clock, elapsedText, sizeText } from "./format.js";

const timeSteps = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30]
  .concat([1, 2, 5, 10, 15, 30].map((minutes) => minutes * 60))
  .concat([1, 2, 3, 6, 12].map((hours) => hours * 3600));

function multiples(from, until, step, label, origin = 0) {
  const ticks = [];
  for (let count = Math.ceil((from - origin) / step); origin + count * step <= until && ticks.length < 50; count += 1)
    ticks.push({ v: origin + count * step, label: label(origin + count * step) });
  return ticks;
}

export function timeTicks(from, until, pixels) {
  // Far from the start, a label has more parts.
  const labelPixels = from - clock.origin > 4 * (until - from) ? 130 : 76;
  const least = ((until - from) * labelPixels) / Math.max(pixels, labelPixels);
  const step = timeSteps.find((each) => each >= least) ?? 86400 * Math.ceil(least / 86400);
  return multiples(from, until, step, (time) => elapsedText(time, step), clock.origin);
}

export function sizeTicks(from, until, pixels) {
  const least = ((until - from) * 30) / Math.max(pixels, 30);
  const step = 2 ** Math.max(0, Math.ceil(Math.log2(least)));
  const digits = until / step > 100 ? 4 : 2;
  return multiples(from, until, step, (size) => (size === 0 ? "0" : sizeText(size, digits)));
}
