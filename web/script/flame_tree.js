// The findings' stacks as one tree, in which a node's `growth` is that of all below it.
import { pick, say } from "./words.js";

function childOf(parent, name, place, look) {
  const label = `${name} ${place}`;
  if (!parent.children.has(label)) {
    const path = `${parent.path}\n${label}`;
    parent.children.set(label, { name, place, look, path, parent, growth: 0, children: new Map() });
  }
  return parent.children.get(label);
}

export function flameTree({ findings, frames }) {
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
export function flameChildren(node) {
  return [...node.children.values()].sort((a, b) => b.growth - a.growth);
}

/** Falls back to the nearest ancestor, since a live job's stacks come and go. */
export function flameNodeAt(root, path) {
  let node = root;
  for (const label of path.split("\n").slice(1)) {
    if (!node.children.has(label)) break;
    node = node.children.get(label);
  }
  return node;
}

export function flameMatches(node, query) {
  return Boolean(query && node.parent) && `${node.name} ${node.place}`.toLowerCase().includes(query);
}

/** A stack that matches at several depths counts once. */
export function matchingGrowth(node, query) {
  if (flameMatches(node, query)) return node.growth;
  return flameChildren(node).reduce((sum, child) => sum + matchingGrowth(child, query), 0);
}
