import { el } from "./dom.js";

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
