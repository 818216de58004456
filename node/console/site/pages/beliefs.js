// Searching beliefs.

import { h } from '../dom.js';
import { NONE, words } from '../format.js';
import { live } from '../live.js';
import { command, empty, field, heading, hint, table } from '../parts/blocks.js';
import { badge, beliefLink, meter, when } from '../parts/values.js';
/** @import { Page } from '../routes.js' */
/** @import { Belief } from '../types/beliefs.js' */

const STATUSES = [
  'confirmed',
  'contradicted',
  'inconclusive',
  'pending',
  'stale',
  'superseded',
  'rejected',
  'retracted',
];
const LIMIT = 50;
const TYPING_MILLIS = 150;

/** @type {Page} */
export async function beliefs({ api, query, left }) {
  const options = STATUSES.map((value) =>
    h('option', { value, selected: value === query.get('status') }, words(value)),
  );
  const placeholder = 'Words, or a belief’s id';
  const controls = {
    q: h('input', { type: 'search', value: query.get('q'), placeholder, maxlength: 500 }),
    status: h('select', {}, h('option', { value: '' }, 'Any'), options),
    domain: h('input', { value: query.get('domain'), placeholder: 'Any', maxlength: 128 }),
  };
  const filters = () => {
    const given = Object.entries(controls).map(([name, { value }]) => [name, value.trim()]);
    return new URLSearchParams(given.filter(([, value]) => value));
  };

  /** @returns {Promise<{ results: Belief[] }>} */
  function load() {
    const asked = filters();
    if (!asked.has('status')) asked.set('include', STATUSES.join(','));
    return api.get(`/v1/recall?${asked}&any_time=true&limit=${LIMIT}`);
  }

  const found = await live(left, 5000, load, ({ results }) => render(results, filters()));
  const form = h(
    'form',
    { class: 'filters', role: 'search' },
    field('Search', controls.q),
    field('Status', controls.status),
    field('Domain', controls.domain),
  );
  let timer = 0;
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = () => {
    const id = controls.q.value.trim().toLowerCase();
    if (/^[0-9a-f]{64}$/.test(id)) return void (location.hash = `#/beliefs/${id}`);
    history.replaceState(null, '', `#/beliefs?${filters()}`);
    clearTimeout(timer);
    timer = setTimeout(found.refresh, TYPING_MILLIS);
  };
  return [heading('Beliefs', 'What agents have sent, and what the validators made of it'), form, found.element];
}

/** @param {Belief[]} results @param {URLSearchParams} filters */
function render(results, filters) {
  if (results.length === 0) {
    return filters.size > 0
      ? empty('No belief matches. Try fewer words, or any status and domain.')
      : empty(
          'There is no belief in your scopes yet. Send one:',
          command("credence validate 'The billing queue is Kafka'"),
        );
  }
  const list = table(results, [
    ['Belief', ({ id, content }) => beliefLink(id, h('span', { class: 'clamped' }, content)), 'wide'],
    ['Status', ({ status }) => badge(status)],
    ['Confidence', ({ confidence }) => meter(confidence)],
    ['Domain', ({ domain }) => domain],
    ['Judged', ({ verdict }) => (verdict ? when(verdict.decided_at) : NONE)],
  ]);
  const order = filters.has('q') ? 'best matches' : 'newest';
  return [
    h('div', { class: 'panel' }, list),
    results.length === LIMIT && hint(`These are the ${LIMIT} ${order}. Narrow the search to see others.`),
  ];
}
