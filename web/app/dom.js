// Building and updating elements. A string is only ever a text node or an attribute's value.

/** @param {Child[]} children @returns {Node[]} */
function nodesOf(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return nodesOf(child);
    if (child == null || child === false || child === "") return [];
    return child instanceof Node ? child : document.createTextNode(String(child));
  });
}

/**
 * @template {Element} T
 * @param {T} element @param {Members} attributes a function is a handler @param {Child[]} children
 */
function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, name, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodesOf(children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Members} attributes @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Members} attributes @param {Child[]} children */
export function svg(tag, attributes = {}, ...children) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** An element of index.html. @param {string} selector */
export function landmark(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/** @param {Element} container @param {Child[]} children */
export function fill(container, ...children) {
  container.replaceChildren(...nodesOf(children));
}

/** @param {ChildNode} shown @param {Node} wanted */
function patchNode(shown, wanted) {
  if (shown.nodeName !== wanted.nodeName) {
    shown.replaceWith(wanted);
  } else if (shown instanceof Element && wanted instanceof Element) {
    for (const name of shown.getAttributeNames()) if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
    for (const { name, value } of wanted.attributes)
      if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
    Reflect.set(shown, "onclick", Reflect.get(wanted, "onclick"));
    patch(shown, [...wanted.childNodes]);
  } else if (shown.nodeValue !== wanted.nodeValue) {
    shown.nodeValue = wanted.nodeValue;
  }
}

/**
 * Like fill, but changes only what differs, so that focus, scrolling and selected text outlast a refresh. The children
 * must be newly built, with no handler but onclick.
 * @param {Element} container @param {Child[]} children
 */
export function patch(container, ...children) {
  const shown = [...container.childNodes];
  const wanted = nodesOf(children);
  wanted.forEach((node, place) => (shown[place] ? patchNode(shown[place], node) : container.append(node)));
  for (const node of shown.slice(wanted.length)) node.remove();
}
