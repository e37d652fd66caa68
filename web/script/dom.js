// Building elements. Strings only ever become text nodes, so nothing from a job can become markup.

/** `attributes` may hold listeners, as `onclick`. Children that are null, false or empty are left out. */
export function el(tag, attributes = {}, ...children) {
  const isSvg = tag === "svg" || tag === "path";
  const node = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value !== null && value !== undefined) node.setAttribute(name, value);
  }
  fill(node, ...children);
  return node;
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
}

/** A sentence that has code between backticks. */
export function prose(text) {
  return text.split("`").map((piece, index) => (index % 2 === 1 ? el("code", {}, piece) : piece));
}

export function section(id, title, ...children) {
  return el("section", { id }, el("h2", {}, title), ...children);
}

/** Runs `change`, and gives the focus back to whatever then has the `data-key` of the element that had it. */
export function keepingFocus(root, change) {
  const key = root.contains(document.activeElement) ? document.activeElement.dataset.key : undefined;
  change();
  if (key !== undefined) root.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

/** An update would clear selected text, so it waits this long, which is enough to copy the selection. */
const longestHoldMs = 6000;

/** A piece of the page that is built again only when its data changes. */
export class Part {
  #shown;
  #heldSince = null;

  constructor(render, node = el("div")) {
    this.render = render;
    this.node = node;
  }

  show(data) {
    const state = JSON.stringify(data);
    if (state === this.#shown || this.#isHeld()) return;
    this.#heldSince = null;
    this.#shown = state;
    keepingFocus(this.node, () => fill(this.node, this.render(data)));
  }

  #isHeld() {
    const selection = getSelection();
    if (selection.isCollapsed || !this.node.contains(selection.anchorNode)) return false;
    this.#heldSince ??= performance.now();
    return performance.now() - this.#heldSince < longestHoldMs;
  }
}

/** Keeps one child of `node` for each key. `create(item)` gives an object with `node`, `show` and `destroy`. */
export class Keyed {
  #children = new Map();

  constructor(node, create) {
    this.node = node;
    this.create = create;
  }

  show(items, keyOf) {
    const wanted = new Map(items.map((item) => [keyOf(item), item]));
    for (const [key, child] of this.#children) {
      if (wanted.has(key)) continue;
      child.destroy();
      child.node.remove();
      this.#children.delete(key);
    }
    for (const [key, item] of wanted) {
      if (!this.#children.has(key)) {
        this.#children.set(key, this.create(item));
        this.node.append(this.#children.get(key).node);
      }
      this.#children.get(key).show(item);
    }
  }

  destroy() {
    this.show([]);
  }
}
