/**
 * Views describe the page with `h`, and `render` changes only what differs from the page as it stands. So a refresh
 * keeps the scroll, the focus and the selection. Strings become text nodes and are never parsed as HTML.
 */

/**
 * Attributes, and `on…` handlers. `key` tells a node from its siblings when they change places. `style` holds CSS
 * properties. The children of an `opaque` element are left to whoever draws them.
 * @typedef {Record<string, unknown>} Props
 */
/** @typedef {{tag: string, props: Props, children: Content[]}} Description */
/** @typedef {Description | string | false | null | undefined | Content[]} Content */

const SVG_TAGS = new Set(["svg", "path"]);

/** @type {WeakMap<Node, {key: string, props: Props}>} */
const drawn = new WeakMap();

/**
 * @param {string} selector a tag and any classes, as in "p.hint"
 * @param {Props} props
 * @param {Content[]} children
 * @returns {Description}
 */
export function h(selector, props = {}, ...children) {
  const [tag = "div", ...classes] = selector.split(".");
  return { tag, props: { ...props, class: [...classes, props.class].filter(Boolean).join(" ") || null }, children };
}

/**
 * @param {Element} parent
 * @param {Content[]} content
 */
export function render(parent, ...content) {
  const focused = document.activeElement;
  const restoreSelection = rememberSelection();
  patchChildren(parent, content);
  restoreSelection();
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/** @param {string} id of an element of index.html */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * A handler that is given the text of the field that changed.
 * @param {(text: string) => void} take
 */
export function withText(take) {
  return (/** @type {Event} */ event) => take(/** @type {HTMLInputElement} */ (event.target).value);
}

/** A browser drops the selection from a node that moves, or whose text changes. */
function rememberSelection() {
  const selection = getSelection();
  if (!selection?.anchorNode || !selection.focusNode || selection.isCollapsed) return () => {};
  const { anchorNode, anchorOffset, focusNode, focusOffset } = selection;
  const within = (/** @type {Node} */ node, /** @type {number} */ offset) =>
    Math.min(offset, node instanceof Text ? node.length : node.childNodes.length);
  return () => {
    const sameNodes = selection.anchorNode === anchorNode && selection.focusNode === focusNode;
    if (sameNodes && selection.anchorOffset === anchorOffset && selection.focusOffset === focusOffset) return;
    if (!anchorNode.isConnected || !focusNode.isConnected) return;
    selection.setBaseAndExtent(anchorNode, within(anchorNode, anchorOffset), focusNode, within(focusNode, focusOffset));
  };
}

/**
 * Each child with its key. Without one of its own it is known by its place, in which absent siblings count too.
 * @param {Content[]} content
 * @param {string} path
 * @returns {[string, Description | string][]}
 */
function keyed(content, path = "") {
  return content.flatMap((child, place) => {
    if (!child) return [];
    if (Array.isArray(child)) return keyed(child, `${path}${place}.`);
    if (typeof child === "string") return [[`${path}${place}`, child]];
    return [[`${path}${child.tag} ${child.props.key === undefined ? place : `=${child.props.key}`}`, child]];
  });
}

/**
 * @param {Element} parent
 * @param {Content[]} content
 */
function patchChildren(parent, content) {
  const wanted = new Map(keyed(content));
  /** @type {Map<string, ChildNode>} */
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const key = drawn.get(node)?.key;
    if (key !== undefined && wanted.has(key)) kept.set(key, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [key, child] of wanted) {
    const node = kept.get(key) ?? create(child);
    if (typeof child !== "string") patchElement(/** @type {HTMLElement} */ (node), child);
    else if (node.nodeValue !== child) node.nodeValue = child;
    drawn.set(node, { key, props: typeof child === "string" ? {} : child.props });
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {Description | string} child */
function create(child) {
  if (typeof child === "string") return document.createTextNode(child);
  if (SVG_TAGS.has(child.tag)) return document.createElementNS("http://www.w3.org/2000/svg", child.tag);
  return document.createElement(child.tag);
}

/**
 * @param {HTMLElement} element
 * @param {Description} description
 */
function patchElement(element, { props, children }) {
  const before = drawn.get(element)?.props ?? {};
  if (!props.opaque) patchChildren(element, children); // first, since a select's value names one of its options
  for (const name of Object.keys({ ...before, ...props })) {
    const value = props[name];
    if (name === "value" || name === "checked") {
      if (Reflect.get(element, name) !== value) Reflect.set(element, name, value);
    } else if (value !== before[name] && name !== "key" && name !== "opaque") setProp(element, name, value);
  }
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {unknown} value
 */
function setProp(element, name, value) {
  if (name.startsWith("on")) Reflect.set(element, name, value ?? null);
  else if (name === "style") {
    for (const [property, setting] of Object.entries(value ?? {})) element.style.setProperty(property, String(setting));
  } else if (value === null || value === undefined || (value === false && !name.startsWith("aria-"))) {
    element.removeAttribute(name);
  } else element.setAttribute(name, String(value));
}
