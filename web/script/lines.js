// A card with several curves on one chart.
import { Chart, legend, rowsWithin, sizeRange } from "./chart.js";
import { el, Part } from "./dom.js";
import { sizeText } from "./format.js";
import { colour } from "./preferences.js";

const mostRows = 600;
const mostReadoutLines = 8;

/** Puts curves on shared times. If there are too many, a row has the highest value in its interval, so no peak is lost. */
function sharedRows(curves, fillsGaps) {
  const times = [...new Set(curves.flatMap((curve) => curve.t))].sort((a, b) => a - b);
  const width = (times.at(-1) - times[0]) / mostRows;
  const rowTime = (time) => (times.length > mostRows ? times[0] + Math.round((time - times[0]) / width) * width : time);
  const rows = new Map(times.map((time) => [rowTime(time), curves.map(() => null)]));
  curves.forEach(({ t, high }, column) => {
    t.forEach((time, index) => {
      const row = rows.get(rowTime(time));
      row[column] = Math.max(row[column] ?? 0, high[index]);
    });
  });
  let before = curves.map(() => 0);
  return [...rows].map(([time, sizes]) => {
    before = sizes.map((size, column) => size ?? before[column]);
    return [time, ...(fillsGaps ? before : sizes)];
  });
}

function sizeNear({ t, high, start, end }, time, slack) {
  if (time < start - slack || time > end + slack) return null;
  return high[
    Math.max(
      0,
      t.findLastIndex((each) => each <= time + slack),
    )
  ];
}

function linesPlot(lines, isStacked) {
  // dygraphs stacks the last series lowest, and draws it on top.
  const drawn = lines.toReversed();
  const rows = sharedRows(
    drawn.map((line) => line.curve),
    isStacked,
  );
  const slack = (rows.at(-1)[0] - rows[0][0]) / mostRows / 2;
  const labels = drawn.map((_, index) => `line ${index}`);
  return {
    rows,
    isPastOnly: true,
    options: {
      labels: ["t", ...labels],
      colors: drawn.map((line) => colour(line.shade)),
      series: Object.fromEntries(
        drawn.map((line, index) => [labels[index], { strokeWidth: line.shade === "faint" || isStacked ? 1 : 1.75 }]),
      ),
      connectSeparatedPoints: true,
      stackedGraph: isStacked,
      fillAlpha: 0.45,
    },
    range(from, until, isZoomed) {
      const shown = rowsWithin(rows, from, until).map((row) => row.slice(1));
      if (isStacked)
        return sizeRange(
          shown.map((sizes) => sizes.reduce((a, b) => a + b)),
          false,
        );
      return sizeRange(shown.flat(), isZoomed);
    },
    readout: (row) =>
      lines
        .map(({ label, curve }, index) => [
          label,
          rows[row][lines.length - index] ?? sizeNear(curve, rows[row][0], slack),
        ])
        .filter(([, size]) => size !== null)
        .sort((a, b) => b[1] - a[1])
        .slice(0, mostReadoutLines)
        .map(([label, size]) => [label, sizeText(size)]),
  };
}

/**
 * Shows `{ name, title, lines, isStacked, rest }`. A line has a `label`, a `shade` and a `curve`. `rest` is the label
 * that all faint lines share.
 */
export function linesCard({ name, title }, timespan) {
  const key = new Part(legend);
  const chart = new Chart(timespan, name, title);
  return {
    node: el("div", { class: "card" }, el("header", {}, el("h3", {}, title)), chart.node, key.node),
    show({ lines, isStacked = false, rest }) {
      const named = lines.filter((line) => line.shade !== "faint");
      const entries = named.map(({ label, shade }) => [label, shade, isStacked ? "band" : "line"]);
      key.show([...entries, named.length < lines.length && [rest, "faint"]]);
      chart.show(linesPlot(lines, isStacked));
    },
    destroy: () => chart.destroy(),
  };
}
