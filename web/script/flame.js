// A flame graph in which width is growth, and not size. Callers are above what they call.
import { legend } from "./chart.js";
import { el, fill, keepingFocus } from "./dom.js";
import { percentText, rateText } from "./format.js";
import { pick, say } from "./preferences.js";

function childOf(parent, name, place, look) {
  const label = `${name} ${place}`;
  if (!parent.children.has(label)) {
    const path = `${parent.path}\n${label}`;
    parent.children.set(label, { name, place, look, path, parent, growth: 0, children: new Map() });
  }
  return parent.children.get(label);
}

/** The findings' stacks as one tree. A node's `growth` includes that of all nodes below it. */
function flameTree({ findings, frames }) {
  const root = {
    name: say("All growth", "全部增长"),
    place: "",
    look: "cause",
    path: "",
    growth: 0,
    children: new Map(),
  };
  const hasSeveral = new Set(findings.map((finding) => finding.resource)).size > 1;
  for (const { words, growth, stacks } of findings) {
    const { cause, subject } = pick(words);
    const top = childOf(root, cause, hasSeveral ? subject : "", "cause");
    root.growth += growth;
    top.growth += growth;
    for (const stack of stacks) {
      let node = top;
      for (const { name, place, native } of stack.frames.map((number) => frames[number])) {
        node = childOf(node, name, place, native ? "native" : "python");
        node.growth += stack.growth;
      }
    }
  }
  return root;
}

/** The fastest first. */
function flameChildren(node) {
  return [...node.children.values()].sort((a, b) => b.growth - a.growth);
}

/** Falls back to the nearest ancestor, since a live job's stacks come and go. */
function flameNodeAt(root, path) {
  let node = root;
  for (const label of path.split("\n").slice(1)) {
    if (!node.children.has(label)) break;
    node = node.children.get(label);
  }
  return node;
}

function flameMatches(node, query) {
  return Boolean(query && node.parent) && `${node.name} ${node.place}`.toLowerCase().includes(query);
}

/** A stack that matches at several depths counts once. */
function matchingGrowth(node, query) {
  if (flameMatches(node, query)) return node.growth;
  return flameChildren(node).reduce((sum, child) => sum + matchingGrowth(child, query), 0);
}

const flameRowPixels = 24;
const narrowestBox = 0.002;

export class Flame {
  #root;
  #data;
  #opened = "";
  #focused = "";

  constructor() {
    const prompt = say("Search functions and files", "搜索函数和文件");
    this.search = el("input", {
      type: "search",
      placeholder: prompt,
      "aria-label": prompt,
      oninput: () => this.#draw(),
    });
    this.found = el("span", { id: "flame-found", class: "figures", role: "status" });
    this.detail = el("p", { class: "flame-detail" });
    this.boxes = el("div", { class: "flame", onkeydown: (event) => this.#key(event) });
    const key = legend([
      [say("cause", "原因"), "flame-cause", "box"],
      ["Python", "flame-python", "box"],
      [say("native", "原生代码"), "flame-native", "box"],
    ]);
    const title = el("h2", {}, say("Growth by call stack", "按调用栈看增长"));
    this.node = el(
      "section",
      { id: "flame" },
      el("header", {}, title, el("div", { class: "tools" }, this.found, this.search)),
      el("div", { class: "card" }, this.boxes, this.detail, key),
    );
  }

  show({ findings, frames }) {
    this.node.hidden = !findings.some((finding) => finding.stacks.length > 0);
    const data = JSON.stringify([findings, frames]);
    if (this.node.hidden || data === this.#data) return;
    this.#data = data;
    this.#root = flameTree({ findings, frames });
    this.#draw();
  }

  #describe(node) {
    const share = percentText(node.growth / this.#root.growth);
    return `${node.name}${node.place && ` (${node.place})`}: ${rateText(node.growth)}, ${share}`;
  }

  #draw() {
    const query = this.search.value.trim().toLowerCase();
    const opened = flameNodeAt(this.#root, this.#opened);
    const focused = flameNodeAt(this.#root, this.#focused);
    const boxes = [];
    let deepest = 0;
    const add = (node, depth, left, width) => {
      deepest = Math.max(deepest, depth);
      const state = flameMatches(node, query) ? "match" : query ? "dim" : "";
      const showDetail = () => fill(this.detail, this.#describe(node));
      const attributes = {
        type: "button",
        class: `${node.look} ${state}`,
        "data-key": node.path,
        "aria-label": this.#describe(node),
        tabindex: node === focused ? 0 : -1,
        style: { top: `${depth * flameRowPixels}px`, left: `${100 * left}%`, width: `${100 * width}%` },
        onclick: () => this.#open(node),
        onpointerenter: showDetail,
        onfocus: showDetail,
      };
      boxes.push(el("button", attributes, node.name, node.place && el("span", {}, ` ${node.place}`)));
    };
    const addBelow = (node, depth, left) => {
      add(node, depth, left, node.growth / opened.growth);
      let next = left;
      for (const child of flameChildren(node).filter((each) => each.growth >= narrowestBox * opened.growth)) {
        addBelow(child, depth + 1, next);
        next += child.growth / opened.growth;
      }
    };
    const above = [];
    for (let node = opened.parent; node; node = node.parent) above.unshift(node);
    for (const [depth, node] of above.entries()) add(node, depth, 0, 1);
    addBelow(opened, above.length, 0);
    if (!boxes.some((box) => box.tabIndex === 0)) boxes[0].tabIndex = 0;

    keepingFocus(this.boxes, () => fill(this.boxes, boxes));
    this.boxes.style.height = `${(deepest + 1) * flameRowPixels}px`;
    const share = percentText(matchingGrowth(this.#root, query) / this.#root.growth);
    fill(this.found, query && say(`${share} of the growth matches`, `匹配部分占增长的 ${share}`));
    if (!this.detail.hasChildNodes())
      fill(this.detail, say("Width is growth, not size. Click a frame to zoom.", "宽度代表增长而非大小。点击可放大。"));
  }

  #open(node) {
    this.#opened = this.#focused = node.path;
    this.#draw();
  }

  #key(event) {
    const node = flameNodeAt(this.#root, event.target.dataset.key ?? "");
    const siblings = node.parent ? flameChildren(node.parent) : [node];
    const moves = {
      ArrowUp: node.parent,
      ArrowDown: flameChildren(node)[0],
      ArrowLeft: siblings[siblings.indexOf(node) - 1],
      ArrowRight: siblings[siblings.indexOf(node) + 1],
    };
    if (event.key === "Escape") this.#open(this.#root);
    if (!Object.hasOwn(moves, event.key)) return;
    event.preventDefault();
    const box = [...this.boxes.children].find((each) => each.dataset.key === moves[event.key]?.path);
    if (!box) return;
    event.target.tabIndex = -1;
    box.tabIndex = 0;
    this.#focused = box.dataset.key;
    box.focus();
  }
}
