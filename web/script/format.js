// Formats figures the way that oomcast prints them in a terminal.
import { say } from "./preferences.js";

const sizeUnits = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];

/** `digits` is the most decimals to show. */
export function sizeText(bytes, digits) {
  let value = bytes;
  let unit = 0;
  for (; Math.abs(value) >= 1023.5 && unit + 1 < sizeUnits.length; unit += 1) value /= 1024;
  return `${Number(value.toFixed(digits ?? (Math.abs(value) < 100 ? 1 : 0)))} ${sizeUnits[unit]}`;
}

export function rateText(bytesPerSecond) {
  const size = Math.abs(bytesPerSecond);
  const [seconds, unit] = size >= 2 ** 20 ? [1, "s"] : size * 60 >= 2 ** 20 ? [60, "min"] : [3600, "h"];
  return `${bytesPerSecond < 0 ? "−" : "+"}${sizeText(size * seconds)}/${unit}`;
}

export function durationText(seconds) {
  if (seconds < 100) return `${seconds.toFixed(0)} ${say("s", "秒")}`;
  if (seconds < 6000) return `${(seconds / 60).toFixed(0)} ${say("min", "分钟")}`;
  if (seconds < 48 * 3600) return `${(seconds / 3600).toFixed(1)} ${say("h", "小时")}`;
  return `${(seconds / 86400).toFixed(1)} ${say("days", "天")}`;
}

/** The time at which the run starts. It is not zero for a log that has Unix times. */
export const clock = { origin: 0 };

/** A time from the start, such as `1 h 20 min`, to the nearest multiple of `precision` seconds. */
export function elapsedText(time, precision = 1) {
  const seconds = time - clock.origin;
  let rest = Math.round((Math.round(Math.abs(seconds) / precision) * precision) / 0.001);
  const parts = [];
  for (const [length, unit] of [
    [86_400_000, say("d", "天")],
    [3_600_000, say("h", "时")],
    [60_000, say("min", "分")],
  ]) {
    if (rest >= length) parts.push(`${Math.floor(rest / length)} ${unit}`);
    rest %= length;
  }
  if (rest > 0) parts.push(`${rest / 1000} ${say("s", "秒")}`);
  return parts.length === 0 ? "0" : (seconds < 0 ? "−" : "") + parts.join(" ");
}

export function percentText(share) {
  return `${(100 * share).toFixed(0)}%`;
}

export function dateText(unixSeconds) {
  return new Date(unixSeconds * 1000).toLocaleString(say("en-GB", "zh-CN"), {
    dateStyle: "medium",
    timeStyle: "short",
  });
}
