// The range of time that all charts of a page show.
import { el } from "./dom.js";
import { say } from "./preferences.js";

const narrowestSpan = 0.5;

export class Timespan {
  whole = [0, 1];
  now = 1;
  #zoom = null;
  #listeners = new Set();

  get isZoomed() {
    return this.#zoom !== null;
  }

  get shown() {
    return this.#zoom ?? this.whole;
  }

  /** The time after `now` is the forecast. */
  setWhole(from, until, now = until) {
    this.now = now;
    this.whole = [from, Math.max(until, from + narrowestSpan)];
  }

  /** Returns a function that removes the listener. */
  listen(listener) {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  show(from, until) {
    const [first, last] = this.whole;
    const span = Math.max(until - from, narrowestSpan);
    const start = Math.max(first, Math.min(from, last - span));
    this.#zoom = span >= 0.999 * (last - first) ? null : [start, start + span];
    for (const listener of this.#listeners) listener();
  }

  reset() {
    this.show(...this.whole);
  }

  /** The time `centre` stays at the same place on the screen. */
  zoom(factor, centre) {
    const [from, until] = this.shown;
    const fixed = centre !== undefined && centre >= from && centre <= until ? centre : (from + until) / 2;
    this.show(fixed - (fixed - from) / factor, fixed + (until - fixed) / factor);
  }

  pan(share) {
    const [from, until] = this.shown;
    this.show(from + share * (until - from), until + share * (until - from));
  }
}

/** For touch screens and keyboards, which cannot drag over a chart. */
export function zoomButtons(timespan) {
  const button = (key, sign, label, onclick) =>
    el("button", { type: "button", "data-key": key, "aria-label": label, title: label, onclick }, sign);
  return el(
    "div",
    { class: "tools" },
    el("span", { class: "hint" }, say("Drag over a chart to zoom", "在图上拖动即可放大")),
    button("earlier", "←", say("Earlier", "向前"), () => timespan.pan(-0.4)),
    button("later", "→", say("Later", "向后"), () => timespan.pan(0.4)),
    button("out", "−", say("Zoom out", "缩小"), () => timespan.zoom(0.5)),
    button("in", "+", say("Zoom in", "放大"), () => timespan.zoom(2)),
    button("all", say("All", "全部"), say("Show all", "显示全部"), () => timespan.reset()),
  );
}
