// What pages are laid out with.

import { h } from '../dom.js';
/** @import { Child } from '../dom.js' */

/** @typedef {'good' | 'bad' | 'warn' | 'info' | 'plain'} Tone */

export function brand() {
  return h('span', { class: 'brand' }, h('img', { src: import.meta.resolve('../icon.svg'), alt: '' }), 'Credence');
}

/**
 * @param {Child} title
 * @param {Child} [summary]
 * @param {[label: string, href: string]} [parent]
 */
export function heading(title, summary, parent) {
  return h(
    'header',
    { class: 'heading' },
    parent && h('a', { class: 'parent', href: parent[1] }, parent[0]),
    h('h1', { tabindex: -1, dir: 'auto' }, title),
    summary && h('p', { class: 'summary' }, summary),
  );
}

/** @param {string | [title: Child, aside: Child]} title @param {Child[]} body */
export function panel(title, ...body) {
  const [name, aside] = typeof title === 'string' ? [title] : title;
  const header = h('header', {}, h('h2', {}, name), aside && h('span', { class: 'aside' }, aside));
  return h('section', { class: 'panel' }, header, ...body);
}

/** A wide column and a narrow one. @param {Child} wide @param {Child} narrow */
export function columns(wide, narrow) {
  return h('div', { class: 'columns' }, h('div', { class: 'stack' }, wide), h('div', { class: 'stack' }, narrow));
}

/** @param {Child[]} panels */
export function sideBySide(...panels) {
  return h('div', { class: 'side-by-side' }, ...panels);
}

/** A page's headline figures. @param {([label: string, value: Child, note?: Child] | false | null)[]} all */
export function figures(all) {
  const shown = all.filter((figure) => !!figure);
  const figure = (/** @type {(typeof shown)[0]} */ [label, value, note]) =>
    h('div', {}, h('dt', {}, label), h('dd', {}, h('strong', {}, value), h('small', {}, note)));
  return h('dl', { class: 'figures' }, shown.map(figure));
}

/** Leaves out those that have no value. @param {(readonly [label: Child, value: Child])[]} all */
export function facts(all) {
  const shown = all.filter(([, value]) => value === 0 || (Array.isArray(value) ? value.length > 0 : value));
  const rows = shown.map(([label, value]) => h('div', {}, h('dt', {}, label), h('dd', {}, value)));
  return h('dl', { class: 'facts' }, rows);
}

/**
 * Where it has too little room, each row becomes a card, headed by its first cell.
 * @template Row
 * @param {Row[]} rows
 * @param {[title: string, cell: (row: Row) => Child, kind?: 'number' | 'wide'][]} columns
 */
export function table(rows, columns) {
  if (rows.length === 0) return null;
  const titles = columns.map(([title, , kind]) => h('th', { scope: 'col', class: kind }, title));
  const cells = (/** @type {Row} */ row) =>
    columns.map(([title, cell, kind], place) =>
      place === 0
        ? h('th', { scope: 'row', class: kind }, cell(row))
        : h('td', { class: kind, 'data-title': title }, cell(row)),
    );
  const body = rows.map((row) => h('tr', {}, cells(row)));
  const room = columns.reduce((sum, [, , kind]) => sum + (kind === 'wide' ? 3 : 1), 0);
  const whole = h('table', {}, h('thead', {}, h('tr', {}, titles)), h('tbody', {}, body));
  return h('div', { class: 'table', style: `--columns: ${room}` }, whole);
}

/** Says why there is nothing, and what to do. @param {string} why @param {Child} [remedy] */
export function empty(why, remedy) {
  return h('div', { class: 'empty' }, h('p', {}, prose(why)), remedy);
}

/** @param {string} line */
export function command(line) {
  return h('code', { class: 'command' }, line);
}

/** @param {Tone} tone @param {string} text @param {Child} [more] */
export function notice(tone, text, more) {
  return h('p', { class: `notice ${tone}` }, prose(text), more);
}

/** @param {Child[]} text */
export function hint(...text) {
  return h('p', { class: 'hint' }, ...text);
}

/** @param {string} label @param {HTMLElement} control @param {Child} [help] */
export function field(label, control, help) {
  return h('div', { class: 'field' }, h('label', {}, h('span', {}, label), control), help);
}

/** Messages put commands in backquotes. @param {string} text */
export function prose(text) {
  return text.split('`').map((part, place) => (place % 2 ? h('code', {}, part) : part));
}
