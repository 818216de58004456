// Lists with filters and pages. Both are kept in the address, so they outlast a reload and the Back button.

import { isProblem } from '../api.js';
import { h } from '../dom.js';
import { count, counted } from '../format.js';
import { live } from '../live.js';
import { rememberList } from '../routes.js';
import { empty, field } from './blocks.js';
/** @import { Attributes, Child } from '../dom.js' */
/** @import { Visit } from '../routes.js' */

/** @typedef {{ element: HTMLElement, read: () => string, write: (value: string) => void }} Filter */

export const PAGE_ROWS = 50;
/** Nodes skip no more than a million rows. */
const LAST_PAGE = 1_000_000 / PAGE_ROWS;
/** Longer than the gap between a typist's keys. */
const TYPING_MILLIS = 150;

/**
 * @template {string} Name
 * @template T
 * @param {Visit} visit
 * @param {object} list
 * @param {Record<Name, Filter>} list.filters By their names in the address
 * @param {number} list.millis Between one answer and the next request
 * @param {(chosen: Partial<Record<Name, string>>) => Promise<T>} list.load
 * @param {(data: T, chosen: Partial<Record<Name, string>>) => Child} list.render
 */
export async function filteredList({ query, left }, { filters, millis, load, render }) {
  const named = /** @type {[Name, Filter][]} */ (Object.entries(filters));
  for (const [name, filter] of named) filter.write(query.get(name) ?? '');
  const controls = named.map(([, filter]) => filter.element);
  const form = h('form', { class: 'filters', role: 'search' }, controls);
  if (!left.aborted) rememberList(location.hash);

  /** @returns {Promise<() => Child>} */
  async function ask() {
    /** @type {Partial<Record<Name, string>>} */
    const chosen = {};
    for (const [name, filter] of named) {
      if (filter.read()) chosen[name] = filter.read();
    }
    try {
      const data = await load(chosen);
      return () => render(data, chosen);
    } catch (error) {
      if (Object.keys(chosen).length === 0 || !isProblem(error, 'invalid')) throw error;
      return () => empty('The node cannot search for that. Shorten the filters, or put rarer words in a phrase.');
    }
  }

  const rows = await live(left, millis, ask, (draw) => draw());
  let timer = 0;
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = () => {
    for (const name of [...query.keys()].filter((name) => name.endsWith('page'))) query.delete(name);
    for (const [name, filter] of named) {
      if (filter.read()) query.set(name, filter.read());
      else query.delete(name);
    }
    history.replaceState(null, '', addressWith(query));
    rememberList(location.hash);
    rows.forget();
    clearTimeout(timer);
    timer = setTimeout(rows.refresh, TYPING_MILLIS);
  };
  return { form, rows: rows.element };
}

/** @param {string} label @param {Attributes} attributes @returns {Filter} */
export function textFilter(label, attributes) {
  const input = h('input', { maxlength: 128, ...attributes });
  return { element: field(label, input), read: () => input.value.trim(), write: (value) => (input.value = value) };
}

/** @param {string} label @param {(readonly [value: string, label: string])[]} choices @returns {Filter} */
export function choiceFilter(label, choices) {
  const options = choices.map(([value, label]) => h('option', { value }, label));
  const select = h('select', {}, h('option', { value: '' }, 'Any'), options);
  const write = (/** @type {string} */ value) => (select.value = choices.some(([it]) => it === value) ? value : '');
  return { element: field(label, select), read: () => select.value, write };
}

/** @param {string} label @returns {Filter} */
export function switchFilter(label) {
  const box = h('input', { type: 'checkbox' });
  const element = h('label', { class: 'switch' }, box, label);
  return { element, read: () => (box.checked ? 'true' : ''), write: (value) => (box.checked = value === 'true') };
}

/** Those who hold only some scopes choose among them. @param {Visit} visit */
export function scopeFilter({ me: { scopes } }) {
  if (scopes === 'all') return textFilter('Scope', { placeholder: 'Any' });
  return choiceFilter(
    'Scope',
    scopes.only.map((scope) => [scope, scope]),
  );
}

/** Which page of a list is open. */
export class Pages {
  #query;
  #name;

  /** @param {URLSearchParams} query @param {`${string}page`} name Its name in the address, where a page has two lists */
  constructor(query, name = 'page') {
    this.#query = query;
    this.#name = name;
  }

  get #number() {
    const asked = Number.parseInt(this.#query.get(this.#name) ?? '');
    return asked >= 1 ? Math.min(asked, LAST_PAGE) : 1;
  }

  /** As the API's lists take it. */
  get range() {
    return { offset: (this.#number - 1) * PAGE_ROWS, limit: PAGE_ROWS };
  }

  /** For a list that is loaded whole. @template Row @param {Row[]} rows */
  slice(rows) {
    return rows.slice(this.range.offset, this.range.offset + PAGE_ROWS);
  }

  /** The total, and links to the pages on each side. @param {number} total @param {string} noun */
  footer(total, noun) {
    const [number, last, { offset }] = [this.#number, Math.max(1, Math.ceil(total / PAGE_ROWS)), this.range];
    let summary = counted(total, noun);
    if (number > last) summary = `The list of ${summary} ends before this page`;
    else if (last > 1) summary = `${count(offset + 1)}–${count(Math.min(total, offset + PAGE_ROWS))} of ${summary}`;
    return h(
      'p',
      { class: 'pages' },
      h('span', {}, summary),
      number > 1 && this.#link('Previous page', Math.min(number - 1, last)),
      number < last && this.#link('Next page', number + 1),
    );
  }

  /** @param {string} label @param {number} number */
  #link(label, number) {
    const query = new URLSearchParams(this.#query);
    query.set(this.#name, String(number));
    return h('a', { href: addressWith(query) }, label);
  }
}

/** This page's address, with another query. @param {URLSearchParams} query */
function addressWith(query) {
  return `${location.hash.split('?')[0]}${query.size > 0 ? '?' : ''}${query}`;
}
