// The only way into the page. Strings become text nodes, so nothing that anyone wrote is ever parsed as markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | readonly (Leaf | readonly (Leaf | readonly Leaf[])[])[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/** Control codes, direction overrides and invisible characters, which can make text read as something it is not. */
const DECEPTIVE = /[^\P{Cc}\t\n\r]|\r(?!\n)|[\u200b\u2028-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}]/gu;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

/** @param {keyof SVGElementTagNameMap} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes = {}, ...children) {
  return furnish(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** @param {Child} label @param {() => void} act @param {Attributes} attributes */
export function button(label, act, attributes = {}) {
  const element = h('button', { type: 'button', ...attributes }, label);
  element.onclick = act;
  return element;
}

/** Replaces what `parent` holds. @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren(...nodes(children));
}

/**
 * The same, but keeps each node that can stay, and with it the focus, the selection and what is unfolded.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function patch(parent, ...children) {
  const [old, fresh] = [[...parent.childNodes], nodes(children)];
  old.slice(fresh.length).forEach((node) => node.remove());
  fresh.forEach((node, place) => {
    const kept = old[place];
    if (!kept) parent.append(node);
    else if (kept instanceof Element && node instanceof Element && isSameThing(kept, node)) update(kept, node);
    else if (!kept.isEqualNode(node)) kept.replaceWith(node);
  });
}

/**
 * A link that leads elsewhere is another link, and the focus must not pass to it. Nor must one round's being unfolded.
 * @param {Element} a
 * @param {Element} b
 */
function isSameThing(a, b) {
  return a.tagName === b.tagName && a.id === b.id && a.getAttribute('href') === b.getAttribute('href');
}

/** @param {Element} kept @param {Element} fresh */
function update(kept, fresh) {
  for (const name of new Set([...kept.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name !== 'open' && kept.getAttribute(name) !== value) assign(kept, name, value);
  }
  if (kept instanceof HTMLElement && fresh instanceof HTMLElement) kept.onclick = fresh.onclick;
  patch(kept, [...fresh.childNodes]);
}

/**
 * @template {Element} Made
 * @param {Made} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) assign(element, name, value === true ? '' : String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @param {Element} element @param {string} name @param {string | null} value */
function assign(element, name, value) {
  if (value === null) element.removeAttribute(name);
  // The content security policy refuses the attribute, and allows the property.
  else if (name === 'style' && element instanceof HTMLElement) element.style.cssText = value;
  else element.setAttribute(name, value);
}

/** @param {Child[]} children @returns {Node[]} */
function nodes(children) {
  return children.flat(3).flatMap((child) => {
    if (child === false || child == null || child === '') return [];
    return child instanceof Node ? child : document.createTextNode(visible(String(child)));
  });
}

/** With each deceptive character as an escape. @param {string} text */
export function visible(text) {
  return text.replace(DECEPTIVE, escaped);
}

/** @param {string} character */
function escaped(character) {
  return `\\u{${character.codePointAt(0)?.toString(16)}}`;
}
