// Single values, shown the same way on every page.

import { path } from '../api.js';
import { button, h } from '../dom.js';
import { NONE, date, decimal, relative, shortened } from '../format.js';
import { words } from '../vocabulary.js';
/** @import { Child } from '../dom.js' */
/** @import { Tone } from './blocks.js' */

/** @typedef {Record<string, { content: string | null }>} Named The texts of beliefs, by their ids */

/** @type {[Tone, string][]} */
const TONES = [
  ['good', 'confirmed confirm accept active approved applied applied-manually measured ready linked'],
  ['bad', 'contradicted contradict rejected reject critical not-applied irreversible forked barred unreachable amiss'],
  ['bad', 'down never-reached broken not-answering'],
  ['warn', 'inconclusive stale quarantine verify high suspended escalated-on-age partial decoy catching-up not-ready'],
  ['warn', 'conflict due stuck'],
  ['info', 'pending proposed medium monitor primary delegated amended'],
];

/** One of the API's words. The colour only repeats what the word says. @param {string} word @param {string} [label] */
export function badge(word, label = words(word)) {
  const [tone] = TONES.find(([, known]) => known.split(' ').includes(word)) ?? ['plain'];
  return h('span', { class: `badge ${tone}` }, label);
}

/** @param {string} time */
export function when(time) {
  return h('time', { datetime: time, title: date(time) }, relative(time));
}

/** @param {string} hex */
export function hash(hex) {
  return h('code', { class: 'hash' }, hex);
}

/** The start of its text. @param {{ id: string, content?: string | null }} belief @param {Child} [label] */
export function beliefLink({ id, content }, label = h('span', { class: 'clamped' }, content ?? erased())) {
  return h('a', { href: path`#/beliefs/${id}`, dir: 'auto' }, label);
}

/** Another belief, within a sentence. @param {string} id @param {Named} named */
export function namedBelief(id, named) {
  const content = named[id]?.content;
  if (content === undefined) return beliefLink({ id }, 'another belief');
  return beliefLink({ id }, content === null ? erased() : `“${shortened(content)}”`);
}

export function erased() {
  return absent('Its text was erased');
}

/** @param {string} id @param {Child} label */
export function caseLink(id, label) {
  return h('a', { href: path`#/review/${id}`, dir: 'auto' }, label);
}

/** @param {string} name */
export function actorLink(name) {
  return h('a', { href: path`#/actors/${name}`, dir: 'auto' }, name);
}

/** @param {string} name */
export function peerLink(name) {
  return h('a', { href: path`#/federation/${name}`, dir: 'auto' }, name);
}

/** Somebody's own words, with their line breaks. @param {string} text */
export function verbatim(text) {
  return h('p', { class: 'verbatim', dir: 'auto' }, text);
}

/** @param {string} text */
export function quotation(text) {
  return h('blockquote', { class: 'verbatim', dir: 'auto' }, text);
}

/** What its author left out stays out. */
export function absent(label = 'Not given') {
  return h('em', { class: 'absent' }, label);
}

/** A number beside a bar. @param {number | null | undefined} value */
export function meter(value, { most = 1, label = decimal(value), tone = 'plain' } = {}) {
  if (value == null) return NONE;
  const bar = h('span', { class: `bar ${tone}`, style: `--share: ${Math.min(1, value / most) || 0}` });
  return h('span', { class: 'meter' }, h('span', {}, label), bar);
}

/** @param {Child[]} items */
export function commas(items) {
  return items.map((item, place) => h('span', {}, place > 0 && ', ', item));
}

/** @param {string} label @param {string} name @param {object} json */
export function download(label, name, json) {
  return button(label, () => {
    const href = URL.createObjectURL(new Blob([JSON.stringify(json, null, 2)], { type: 'application/json' }));
    h('a', { href, download: name }).click();
    URL.revokeObjectURL(href);
  });
}
