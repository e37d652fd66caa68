// Memory by process and by kind.
import { sparkline } from "./chart.js";
import { el, Keyed, Part, section } from "./dom.js";
import { rateText, sizeText } from "./format.js";
import { linesCard } from "./lines.js";
import { pick, say } from "./preferences.js";

const namedLines = 7;
const shownRows = 8;

function peakOf(curve) {
  return curve.high.reduce((a, b) => Math.max(a, b), 0);
}

/** Leaves out processes that are both tiny and short-lived, such as the shells that start the job. */
function withoutTinyProcesses(processes) {
  const largest = Math.max(0, ...processes.map(({ curve }) => peakOf(curve)));
  return processes.filter(({ curve }) => curve.t.length > 3 || peakOf(curve) > largest / 100);
}

/** The largest processes get colours, in the order in which they started, so that a colour stays with its process. */
function shaded(lines) {
  const largest = new Set(lines.toSorted((a, b) => peakOf(b.curve) - peakOf(a.curve)).slice(0, namedLines));
  const named = lines.filter((line) => largest.has(line)).map((line, index) => ({ ...line, shade: `series-${index}` }));
  return [...named, ...lines.filter((line) => !largest.has(line)).map((line) => ({ ...line, shade: "faint" }))];
}

/** A curve that is the sum of several, at the times of the longest. */
function summed(curves) {
  const longest = curves.reduce((a, b) => (b.t.length > a.t.length ? b : a));
  const at = ({ t, high, start, end }, time) =>
    time < start || time > end
      ? 0
      : high[
          Math.max(
            0,
            t.findLastIndex((each) => each <= time),
          )
        ];
  return { ...longest, high: longest.t.map((time) => curves.reduce((sum, curve) => sum + at(curve, time), 0)) };
}

function kindLines(kinds, labels) {
  return Object.entries(labels).flatMap(([name, label], index) => {
    const curves = kinds.filter((kind) => kind.name === name).map((kind) => kind.curve);
    return curves.length > 0 ? [{ label, shade: `series-${index}`, curve: summed(curves) }] : [];
  });
}

function breakdownsOf({ resources, processes, kinds }) {
  const hostKinds = {
    private_bytes: say("private", "私有内存"),
    copied_bytes: say("copied on write", "写时复制"),
    shared_bytes: say("shared", "共享内存"),
  };
  const gpuKinds = {
    allocated_bytes: say("in tensors", "张量占用"),
    reserved_bytes: say("reserved by the framework", "框架预留"),
  };
  const rest = say("other processes", "其他进程");
  const byProcess = (subject) => say(`${subject} by process`, `${subject}（按进程）`);
  const byKind = (subject) => say(`${subject} by kind`, `${subject}（按类型）`);
  const host = say("Host memory", "主机内存");
  const hostLines = processes.map(({ pid, name, curve }) => ({ label: `${name} ${pid}`, curve }));
  const cards = [
    { name: "processes", title: byProcess(host), lines: shaded(hostLines), rest },
    {
      name: "kinds",
      title: byKind(host),
      lines: kindLines(
        kinds.filter((kind) => kind.of === "job"),
        hostKinds,
      ),
      isStacked: true,
    },
  ];
  for (const { name, subject } of resources.filter((each) => each.gpu && !each.part_of)) {
    const parts = resources.filter((each) => each.part_of === name);
    const lines = parts.map((part) => ({ label: `pid ${part.name.split("/").at(-1)}`, curve: part.curve }));
    const own = kinds.filter((kind) => kind.of === name || kind.of.startsWith(`${name}/`));
    if (lines.length > 1)
      cards.push({ name: `${name} processes`, title: byProcess(pick(subject)), lines: shaded(lines), rest });
    cards.push({ name: `${name} kinds`, title: byKind(pick(subject)), lines: kindLines(own, gpuKinds) });
  }
  return cards.filter(({ lines }) => lines.some(({ curve }) => curve.t.length > 1));
}

function processRow({ pid, name, growth, curve }, [from, until]) {
  const peak = peakOf(curve);
  const points = curve.t.map((t, index) => [(t - from) / (until - from || 1), curve.high[index]]);
  // A change of under 2% of the peak over the life of the process is noise.
  const isFlat = Math.abs(growth) * (curve.end - curve.start) < peak / 50;
  return el(
    "tr",
    {},
    el("th", { scope: "row" }, `${name} `, el("span", { class: "figures" }, pid)),
    el("td", { class: "wide" }, sparkline(points, 0, peak)),
    el("td", { class: "number" }, sizeText(peak)),
    el("td", { class: "number" }, growth === null ? "–" : isFlat ? say("flat", "平稳") : rateText(growth)),
  );
}

export class Breakdown {
  #showsAll = false;
  #processes = [];

  constructor(timespan) {
    this.cards = new Keyed(el("div", { class: "cards paired" }), (item) => linesCard(item, timespan));
    this.table = new Part((data) => this.#table(data));
    this.omitted = el(
      "p",
      { class: "figures" },
      say("The job has had more processes than the 64 that are drawn.", "任务的进程不止这些，图中只画出 64 个。"),
    );
    this.node = section(
      "breakdown",
      say("Where the memory is", "内存构成"),
      this.omitted,
      this.cards.node,
      this.table.node,
    );
  }

  show(view) {
    this.#processes = withoutTinyProcesses(view.processes);
    const cards = breakdownsOf({ ...view, processes: this.#processes });
    this.node.hidden = cards.length === 0;
    this.omitted.hidden = !view.lacks_processes;
    this.cards.show(cards, (card) => card.name);
    this.#showTable();
  }

  destroy() {
    this.cards.destroy();
  }

  #showTable() {
    this.table.show({ processes: this.#processes, showsAll: this.#showsAll });
  }

  #table({ processes, showsAll }) {
    if (processes.length < 2) return null;
    const span = [
      Math.min(...processes.map(({ curve }) => curve.start)),
      Math.max(...processes.map(({ curve }) => curve.end)),
    ];
    const sorted = processes.toSorted((a, b) => peakOf(b.curve) - peakOf(a.curve));
    const onclick = () => {
      this.#showsAll = !showsAll;
      this.#showTable();
    };
    const heading = (text, look) => el("th", { scope: "col", class: look }, text);
    const headings = [
      heading(say("Process", "进程")),
      heading(say("Use", "用量"), "wide"),
      heading(say("Peak", "峰值"), "number"),
      heading(say("Growth in second half", "后半程增长"), "number"),
    ];
    const rows = (showsAll ? sorted : sorted.slice(0, shownRows)).map((process) => processRow(process, span));
    const label = showsAll
      ? say("Show fewer", "收起")
      : say(`Show all ${sorted.length}`, `显示全部 ${sorted.length} 个`);
    return el(
      "div",
      { id: "processes", class: "card" },
      el("table", {}, el("thead", {}, el("tr", {}, headings)), el("tbody", {}, rows)),
      sorted.length > shownRows && el("button", { type: "button", "data-key": "processes", onclick }, label),
    );
  }
}
