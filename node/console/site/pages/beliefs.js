// Searching beliefs.

import { isProblem } from '../api.js';
import { h } from '../dom.js';
import { NONE, date } from '../format.js';
import { looksLikeId, several } from '../ids.js';
import { command, empty, heading, hint, panel, table } from '../parts/blocks.js';
import { Pages, choiceFilter, filteredList, scopeFilter, switchFilter, textFilter } from '../parts/list.js';
import { badge, beliefLink, meter, when } from '../parts/values.js';
import { STATUSES, words } from '../vocabulary.js';
/** @import { Belief, Recalled } from '#api' */
/** @import { Api } from '../api.js' */
/** @import { Page } from '../routes.js' */

/** @type {Page} */
export async function beliefs(visit) {
  const { api } = visit;
  const pages = new Pages(visit.query);
  const statuses = STATUSES.map((status) => /** @type {const} */ ([status, words(status)]));
  const { form, rows } = await filteredList(visit, {
    filters: {
      q: textFilter('Search', { type: 'search', placeholder: 'Words, or the start of an id', maxlength: 500 }),
      status: choiceFilter('Status', statuses),
      scope: scopeFilter(visit),
      domain: textFilter('Domain', { placeholder: 'Any' }),
      conflict: switchFilter('In conflict'),
      due: switchFilter('Due for a check'),
    },
    millis: 5000,
    load({ q, scope, domain, ...chosen }) {
      const status = STATUSES.find((it) => it === chosen.status);
      const include = status ? undefined : STATUSES.join(',');
      const marks = { conflict: !!chosen.conflict, due: !!chosen.due, any_time: true };
      const recalled = api.get('/v1/recall', { q, scope, domain, status, include, ...marks, ...pages.range });
      return Promise.all([recalled, withId(api, q ?? '')]);
    },
    render: ([recalled, named], chosen) => [named, found(recalled, pages, Object.keys(chosen).length > 0, !!named)],
  });
  return [heading('Beliefs', 'What agents have sent, and what the validators made of it'), form, rows];
}

/** `8080` may be a word or the start of an id, so it is looked for as both. @param {Api} api @param {string} text */
async function withId(api, text) {
  if (!looksLikeId(text)) return null;
  try {
    const belief = await api.get('/v1/beliefs/{id}', { id: text.toLowerCase() });
    return panel('With that id', list([belief]));
  } catch (error) {
    if (isProblem(error, 'invalid')) return hint(several('belief', text));
    if (isProblem(error, 'not-found')) return null;
    throw error;
  }
}

/** @param {Recalled} recalled @param {Pages} pages @param {boolean} isFiltered @param {boolean} isFoundById */
function found({ results, total }, pages, isFiltered, isFoundById) {
  if (total > 0) return h('div', { class: 'panel' }, list(results), pages.footer(total, 'belief'));
  if (isFoundById) return null;
  if (isFiltered) return empty('No belief matches. Try fewer words or filters.');
  const example = command("credence validate 'The billing queue is Kafka'");
  return empty('There is no belief in your scopes yet. Send one:', example);
}

/** @param {Belief[]} results */
function list(results) {
  return table(results, [
    ['Belief', (belief) => [beliefLink(belief), h('small', { class: 'clamped' }, setting(belief))], 'wide'],
    ['Status', marks],
    ['Confidence', ({ confidence }) => meter(confidence)],
    ['Scope', ({ scope }) => scope],
    ['Domain', ({ domain }) => domain],
    ['Judged', ({ verdict }) => (verdict ? when(verdict.decided_at) : NONE)],
  ]);
}

/** What tells it from another belief with the same text. @param {Belief} belief */
function setting({ context, valid_from, valid_until }) {
  const pairs = Object.entries(context).filter(([key]) => key !== 'domain');
  const period = [valid_from && `from ${date(valid_from)}`, valid_until && `until ${date(valid_until)}`];
  return [...pairs.map(([key, value]) => `${key} = ${value}`), ...period].filter(Boolean).join(' · ');
}

/** @param {Belief} belief */
function marks({ status, conflicts = [], check_due }) {
  const others = [conflicts.length > 0 && badge('conflict', 'In conflict'), check_due && badge('due', 'Check due')];
  return h('span', { class: 'badges' }, badge(status), others);
}
