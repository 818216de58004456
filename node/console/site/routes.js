// Which page an address names. Addresses are fragments, so the node serves one document.

import { Problem } from './api.js';
/** @import { Child } from './dom.js' */
/** @import { Session } from './session.js' */

/** @typedef {Session & { id: string, query: URLSearchParams, left: AbortSignal }} Visit */
/** @typedef {(visit: Visit) => Promise<Child>} Page */
/**
 * @typedef {object} Section
 * @property {string} name Its part of the address
 * @property {string} label
 * @property {string} key What follows `g` to go there
 * @property {string} icon A path in a 20 by 20 box
 * @property {string} page Its module's name in `pages`, which exports it under that name
 * @property {string} [detail] For an address that goes on to name one thing
 */

/** @type {Section[]} */
// prettier-ignore
export const SECTIONS = [
  { name: '', label: 'Attention', key: 'n', page: 'attention', icon: 'M10 3l7.5 13.5h-15zM10 8v4M10 14.2v.1' },
  { name: 'review', label: 'Review', key: 'r', page: 'queue', detail: 'card', icon: 'M3 11l2-7h10l2 7v5H3zM3 11h4l1 2h4l1-2h4' },
  { name: 'beliefs', label: 'Beliefs', key: 'b', page: 'beliefs', detail: 'belief', icon: 'M3 4h14v10H9l-4 3v-3H3zM7 9l2 2 4-4' },
  { name: 'actors', label: 'Actors', key: 'a', page: 'actors', detail: 'actor', icon: 'M10 3a3 3 0 100 6 3 3 0 000-6M4 17c0-7 12-7 12 0' },
  { name: 'hive', label: 'Hive', key: 'h', page: 'hive', icon: 'M10 2l7 4v8l-7 4-7-4V6zM6 10.5h2l1.2-3 1.6 5 1.2-2h2' },
  { name: 'federation', label: 'Federation', key: 'f', page: 'federation', detail: 'peer', icon: 'M7 5a5 5 0 100 10A5 5 0 007 5M13 5a5 5 0 100 10 5 5 0 000-10' },
  { name: 'telemetry', label: 'Telemetry', key: 't', page: 'telemetry', icon: 'M4 16v-5M8 16V4M12 16V8M16 16v-3' },
  { name: 'audit', label: 'Audit', key: 'u', page: 'audit', icon: 'M5 3h10v14H5zM8 7h4M8 10h4M8 13h2' },
];

/** The address at which each section's list was last open. @type {Map<string, string>} */
const lists = new Map();

/** @param {string} hash */
export function rememberList(hash) {
  lists.set(find(hash).section.name, hash);
}

/** Back to a section's list, with the filters that it had. @param {string} name */
export function listAddress(name) {
  return lists.get(name) ?? `#/${name}`;
}

export class MissingPage extends Problem {}

/**
 * Each page is fetched when it is first wanted, which halves the requests of a first visit.
 * @param {string} name
 * @returns {Promise<Page>}
 */
export async function load(name) {
  const module = await import(`./pages/${name}.js`).catch(() => {
    throw new MissingPage('unreachable', 'This node is not answering, or has been upgraded.');
  });
  return module[name];
}

/** @param {string} hash */
export function find(hash) {
  const [, name = '', id, query] = hash.match(/^#\/([^/?]*)(?:\/([^?]+))?(?:\?(.*))?/) ?? [];
  const section = SECTIONS.find((section) => section.name === name);
  const page = id ? section?.detail : section?.page;
  if (!section || !page) throw new Problem('not-found', 'The console has no page at this address.');
  return { section, page, id: decodeURIComponent(id ?? ''), query: new URLSearchParams(query) };
}
