// The cases that wait for a person, oldest first; or every case, newest first.

import { path } from '../api.js';
import { h } from '../dom.js';
import { NONE, counted } from '../format.js';
import { live } from '../live.js';
import { command, empty, heading, table } from '../parts/blocks.js';
import { origin, stateBadges } from '../parts/cases.js';
import { absent, badge, caseLink, when } from '../parts/values.js';
/** @import { Page } from '../routes.js' */
/** @import { Case, CasePage } from '../types/oversight.js' */

/** @type {Page} */
export async function queue({ api, query, left }) {
  const [list, from] = [query.get('list') === 'all' ? 'all' : 'queue', query.get('from')];
  /** @type {() => Promise<CasePage>} */
  const load = () => api.get(`/v1/cases?list=${list}` + (from ? path`&from=${from}` : ''));
  const tab = (/** @type {string} */ name, /** @type {string} */ label) =>
    h('a', { href: `#/review?list=${name}`, 'aria-current': name === list && 'true' }, label);
  const page = await live(left, 2000, load, ({ cases, next, waiting }) => [
    heading(
      'Review',
      waiting > 0 ? `${counted(waiting, 'case')} waiting for a person, oldest first` : 'Nothing is waiting',
    ),
    h('nav', { class: 'tabs', 'aria-label': 'Lists' }, tab('queue', 'Queue'), tab('all', 'All cases')),
    cases.length > 0 ? h('div', { class: 'panel' }, rows(cases)) : nothing(from !== null || next !== null),
    next !== null && h('a', { href: `#/review?list=${list}&from=${next}` }, 'More cases'),
  ]);
  return page.element;
}

/** @param {boolean} isOneOfMany */
function nothing(isOneOfMany) {
  if (isOneOfMany) return empty('No case in this part of the list is yours to see.');
  return empty(
    'A case appears here when an agent asks to act, or a high-stakes belief is left in doubt. To try one:',
    command("credence act drop-table --change 'DROP TABLE invoices;' --wait 0"),
  );
}

/** @param {Case[]} cases */
function rows(cases) {
  const title = (/** @type {Case} */ it) => [
    caseLink(it.id, h('span', { class: 'clamped' }, it.title ?? absent('Its text was erased'))),
    h('small', {}, origin(it), it.delegated_to && `, delegated to ${it.delegated_to}`),
  ];
  return table(cases, [
    ['Case', title, 'wide'],
    ['Tier', ({ tier }) => badge(tier)],
    ['State', (it) => h('span', { class: 'badges' }, stateBadges(it))],
    ['Opened', ({ opened_at }) => when(opened_at)],
    ['If nobody decides', fate],
  ]);
}

/** @param {Case} summary */
function fate({ queued, self_approves_at, expires_at, state }) {
  if (self_approves_at) return ['Approves itself ', when(self_approves_at)];
  if (!queued || !expires_at) return NONE;
  return ['pending', 'escalated-on-age'].includes(state) ? ['Expires ', when(expires_at)] : 'It stands';
}
