// One chart of sizes over time. dygraphs draws it; the pointer, the keys and the readout are handled here.
import { el, fill } from "./dom.js";
import { clock, elapsedText, sizeText } from "./format.js";
import { colour, say } from "./preferences.js";

/** The round intervals between ticks, in seconds. */
const timeSteps = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30]
  .concat([1, 2, 5, 10, 15, 30].map((minutes) => minutes * 60))
  .concat([1, 2, 3, 6, 12].map((hours) => hours * 3600));

function multiples(from, until, step, label, origin = 0) {
  const ticks = [];
  for (let count = Math.ceil((from - origin) / step); origin + count * step <= until && ticks.length < 50; count += 1)
    ticks.push({ v: origin + count * step, label: label(origin + count * step) });
  return ticks;
}

/** `timeTicks` and `sizeTicks` are tickers for dygraphs. */
function timeTicks(from, until, pixels) {
  // Far from the start, a label has more parts.
  const labelPixels = from - clock.origin > 4 * (until - from) ? 130 : 76;
  const least = ((until - from) * labelPixels) / Math.max(pixels, labelPixels);
  const step = timeSteps.find((each) => each >= least) ?? 86400 * Math.ceil(least / 86400);
  return multiples(from, until, step, (time) => elapsedText(time, step), clock.origin);
}

function sizeTicks(from, until, pixels) {
  const least = ((until - from) * 30) / Math.max(pixels, 30);
  const step = 2 ** Math.max(0, Math.ceil(Math.log2(least)));
  const digits = until / step > 100 ? 4 : 2;
  return multiples(from, until, step, (size) => (size === 0 ? "0" : sizeText(size, digits)));
}

const { Dygraph } = window;
// Its legend writes markup with inline styles, which the content security policy forbids.
Dygraph.PLUGINS = Dygraph.PLUGINS.filter((plugin) => plugin !== Dygraph.Plugins.Legend);

const shortestDrag = 6;

function fixedOptions() {
  const axis = { axisLineColor: colour("rule"), gridLineColor: colour("grid"), axisLabelFontSize: 12 };
  return {
    interactionModel: {},
    highlightCircleSize: 0,
    strokeWidth: 1.75,
    rightGap: 14,
    axisLineColor: colour("rule"),
    axes: {
      x: { ...axis, ticker: timeTicks, drawGrid: false, axisLabelWidth: 130 },
      y: { ...axis, ticker: sizeTicks, axisLabelWidth: 66 },
    },
  };
}

/**
 * A plot has `rows` and `options` for dygraphs; `range(from, until, isZoomed)`, which gives the sizes to show;
 * `readout(row)`, which gives pairs of a label and a value; and perhaps `underlay(context, area, graph)` and
 * `isPastOnly`.
 */
export class Chart {
  #plot;
  #cursor;
  #dragStart;

  constructor(timespan, name, label) {
    this.timespan = timespan;
    this.canvas = el("div", { class: "canvas", "aria-hidden": "true" });
    this.hair = el("div", { class: "hair", hidden: "" });
    this.brush = el("div", { class: "brush", hidden: "" });
    this.readout = el("div", { class: "readout", role: "status" });
    const keys = say("Arrow keys read values; plus, minus and 0 zoom.", "方向键读数；加号、减号和 0 缩放。");
    this.node = el(
      "div",
      {
        class: "chart",
        "data-chart": name,
        "data-key": `chart ${name}`,
        tabindex: 0,
        role: "application",
        "aria-label": `${label}. ${keys}`,
        onpointerdown: (event) => this.#press(event),
        onpointermove: (event) => this.#move(event),
        onpointerup: (event) => this.#release(event),
        onpointercancel: () => this.#endDrag(),
        onpointerleave: (event) => event.pointerType === "mouse" && this.#point(undefined),
        onblur: () => this.#point(undefined),
        ondblclick: () => timespan.reset(),
        onkeydown: (event) => this.#key(event),
      },
      [this.canvas, this.brush, this.hair, this.readout],
    );
    this.stopListening = timespan.listen(() => this.#draw());
    this.resizing = new ResizeObserver(() => (this.node.graph ? this.node.graph.resize() : this.#draw()));
    this.resizing.observe(this.canvas);
  }

  show(plot) {
    this.#plot = plot;
    this.#draw(plot.rows);
  }

  destroy() {
    this.stopListening();
    this.resizing.disconnect();
    this.node.graph?.destroy();
  }

  #draw(rows) {
    const plot = this.#plot;
    if (!plot || this.canvas.clientWidth === 0) return;
    const dateWindow = this.#shown();
    const options = {
      ...plot.options,
      dateWindow,
      valueRange: plot.range(...dateWindow, this.timespan.isZoomed),
      underlayCallback: plot.underlay ?? null,
    };
    if (this.node.graph) this.node.graph.updateOptions(rows ? { ...options, file: rows } : options);
    else this.node.graph = new Dygraph(this.canvas, plot.rows, { ...fixedOptions(), ...options });
    this.#point(this.#cursor);
  }

  /** A plot without a forecast leaves out the time that lies ahead. */
  #shown() {
    const [from, until] = this.timespan.shown;
    const end = this.#plot?.isPastOnly ? Math.min(until, this.timespan.now) : until;
    return [from, end > from ? end : until];
  }

  #offsetOf(event) {
    const { x, w } = this.node.graph.getArea();
    return Math.min(Math.max(event.clientX - this.canvas.getBoundingClientRect().left, x), x + w);
  }

  #rowNear(time) {
    const { rows } = this.#plot;
    const later = rows.findIndex((row) => row[0] >= time);
    if (later <= 0) return later === 0 ? 0 : rows.length - 1;
    return rows[later][0] - time < time - rows[later - 1][0] ? later : later - 1;
  }

  /** Shows the values that are nearest to `time`, or none. */
  #point(time) {
    this.#cursor = time;
    const row = time === undefined ? undefined : this.#rowNear(time);
    const at = this.#plot?.rows[row]?.[0];
    const [from, until] = this.#shown();
    this.hair.hidden = !(at >= from && at <= until);
    if (this.hair.hidden) {
      fill(this.readout);
      return;
    }
    const offset = this.node.graph.toDomXCoord(at);
    const lines = this.#plot.readout(row).filter((line) => line);
    fill(
      this.readout,
      el("b", {}, elapsedText(at, until - from < 120 ? 0.1 : 1)),
      lines.map(([label, value]) => el("div", {}, el("span", {}, label), " ", el("span", {}, value))),
    );
    this.hair.style.left = `${offset}px`;
    const width = this.readout.offsetWidth;
    const fitsRight = offset + 10 + width < this.node.clientWidth;
    this.readout.style.left = `${fitsRight ? offset + 10 : Math.max(0, offset - 10 - width)}px`;
  }

  #press(event) {
    if (event.button !== 0 || !this.node.graph) return;
    this.#dragStart = this.#offsetOf(event);
    this.node.setPointerCapture(event.pointerId);
    this.#move(event);
  }

  #move(event) {
    if (!this.node.graph) return;
    const offset = this.#offsetOf(event);
    this.#point(this.node.graph.toDataXCoord(offset));
    if (this.#dragStart === undefined) return;
    const width = Math.abs(offset - this.#dragStart);
    this.brush.hidden = width < shortestDrag;
    Object.assign(this.brush.style, { left: `${Math.min(offset, this.#dragStart)}px`, width: `${width}px` });
  }

  #release(event) {
    const isDrag = !this.brush.hidden;
    const start = this.#dragStart;
    this.#endDrag();
    if (!isDrag) return;
    const times = [start, this.#offsetOf(event)].map((offset) => this.node.graph.toDataXCoord(offset));
    this.timespan.show(Math.min(...times), Math.max(...times));
  }

  #endDrag() {
    this.#dragStart = undefined;
    this.brush.hidden = true;
  }

  /** Moves the readout by a sample, or by a fiftieth of the chart where those are dense. */
  #step(direction) {
    const { rows } = this.#plot;
    const [from, until] = this.#shown();
    if (this.#cursor === undefined) {
      this.#point(direction > 0 ? from : until);
      return;
    }
    const now = this.#rowNear(this.#cursor);
    const far = this.#rowNear(rows[now][0] + (direction * (until - from)) / 50);
    this.#cursor = (rows[far === now ? now + direction : far] ?? rows[now])[0];
    if (this.#cursor < from || this.#cursor > until)
      this.timespan.show(this.#cursor - (until - from) / 2, this.#cursor + (until - from) / 2);
    this.#point(this.#cursor);
  }

  #key(event) {
    const zoomIn = () => this.timespan.zoom(2, this.#cursor);
    const action = {
      ArrowLeft: () => this.#step(-1),
      ArrowRight: () => this.#step(1),
      "+": zoomIn,
      "=": zoomIn,
      "-": () => this.timespan.zoom(0.5, this.#cursor),
      0: () => this.timespan.reset(),
      Escape: () => this.#point(undefined),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey || !this.node.graph) return;
    event.preventDefault();
    action();
  }
}

/** The sizes to show for `values`: from zero, so that noise looks small, unless the reader has zoomed in. */
export function sizeRange(values, isZoomed) {
  const known = values.filter((value) => Number.isFinite(value));
  if (known.length === 0) return [0, 2 ** 20];
  const top = known.reduce((a, b) => Math.max(a, b));
  const bottom = isZoomed ? known.reduce((a, b) => Math.min(a, b)) : 0;
  const margin = Math.max(0.1 * (top - bottom), 0.002 * top, 1024);
  return [Math.max(0, bottom - margin), top + margin];
}

/** The rows between two times, and one on each side, since lines run to those. */
export function rowsWithin(rows, from, until) {
  return rows.filter((row, index) => (rows[index + 1] ?? row)[0] >= from && (rows[index - 1] ?? row)[0] <= until);
}

/** `entries` are a label, a colour's name, and perhaps the look of the sample: a class in charts.css. */
export function legend(entries) {
  const item = ([label, name, look]) =>
    el("li", {}, el("i", { class: look ?? "line", style: { color: `var(--${name})` } }), label);
  return el("ul", { class: "legend" }, entries.filter((entry) => entry).map(item));
}

/** `points` are pairs of a share of the width and a size. The sizes from `bottom` to `top` fill the height. */
export function sparkline(points, bottom, top) {
  const height = (size) => (top > bottom ? (size - bottom) / (top - bottom) : 0.5);
  const path = points.map(([share, size]) => `${(100 * share).toFixed(1)} ${(22 - 20 * height(size)).toFixed(1)}`);
  return el(
    "svg",
    { class: "spark", viewBox: "0 0 100 24", preserveAspectRatio: "none", "aria-hidden": "true" },
    path.length > 0 && el("path", { d: `M${path.join("L")}` }),
  );
}
