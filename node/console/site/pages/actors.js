// The merit leaderboard, and everybody else.

import { h } from '../dom.js';
import { NONE, count, decimal } from '../format.js';
import { loneAlarm } from '../parts/alarms.js';
import { command, empty, heading, hint, panel, table } from '../parts/blocks.js';
import { Pages, choiceFilter, filteredList, textFilter } from '../parts/list.js';
import { breakdownBars, poolShare } from '../parts/merit.js';
import { actorLink, badge, meter, when } from '../parts/values.js';
import { ROLES, words } from '../vocabulary.js';
/** @import { ActorList, ActorSummary, MeritReport } from '#api' */
/** @import { Page } from '../routes.js' */

/** @typedef {ActorSummary & { merit: MeritReport, rank: number }} Ranked */

/** @type {Page} */
export async function actors(visit) {
  const roles = ROLES.map((role) => /** @type {const} */ ([role, words(role)]));
  const { form, rows } = await filteredList(visit, {
    filters: {
      q: textFilter('Find', { type: 'search', placeholder: 'A name or an owner' }),
      role: choiceFilter('Role', roles),
    },
    millis: 5000,
    // A rank is among all validators, so the list is filtered here.
    load: () => visit.api.get('/v1/actors'),
    render: (list, { q = '', role }) => render(list, matcher(q.toLowerCase(), role), visit.query),
  });
  return [heading('Actors', 'Standing is earned from outcomes, never from agreeing'), form, rows];
}

/** @param {string} wanted @param {string | undefined} role */
function matcher(wanted, role) {
  return (/** @type {ActorSummary} */ { name, owner, roles }) =>
    [name, owner].some((text) => text.toLowerCase().includes(wanted)) && (!role || roles.some((it) => it === role));
}

/** @param {ActorList} list @param {(actor: ActorSummary) => boolean} matches @param {URLSearchParams} query */
function render({ actors, recent_votes }, matches, query) {
  const validators = actors
    .flatMap(({ merit, ...actor }) => (merit && !actor.revoked ? { ...actor, merit } : []))
    .sort((a, b) => b.merit.score - a.merit.score || b.reputation.score - a.reputation.score)
    .map((actor, place) => ({ ...actor, rank: place + 1 }))
    .filter(matches);
  const others = actors.filter((it) => (!it.merit || it.revoked) && matches(it));
  if (validators.length + others.length === 0) return empty('No actor matches. Try part of a name.');
  const alone = Object.entries(recent_votes).filter(([, votes]) => votes.stands_alone);
  return [
    h(
      'div',
      { class: 'stack close' },
      alone.map(([name, votes]) => loneAlarm(name, votes)),
    ),
    validators.length > 0 && leaderboard(validators, recent_votes, new Pages(query, 'validator-page')),
    others.length > 0 && register(others, new Pages(query)),
  ];
}

/** @param {Ranked[]} validators @param {ActorList['recent_votes']} recent @param {Pages} pages */
function leaderboard(validators, recent, pages) {
  /** @param {Ranked} validator */
  function outvoted({ name }) {
    const votes = Object.hasOwn(recent, name) && recent[name];
    if (!votes) return NONE;
    const share = `${count(votes.outvoted)} of ${count(votes.ballots)}`;
    return votes.stands_alone ? badge('amiss', share) : share;
  }
  const list = table(pages.slice(validators), [
    [
      'Validator',
      (it) => [h('span', { class: 'rank' }, it.rank), actorLink(it.name), it.merit.barred && [' ', badge('barred')]],
    ],
    ['Merit', ({ merit }) => meter(merit.score, { most: 100, label: decimal(merit.score, 1), tone: 'accent' })],
    ['Last scored season', ({ merit }) => breakdownBars(merit.last_scored), 'wide'],
    ['Outvoted lately', outvoted, 'number'],
    ['Pool', ({ merit }) => poolShare(merit), 'number'],
    ['Reputation', ({ reputation }) => decimal(reputation.score), 'number'],
    ['Weight', ({ weight }) => decimal(weight), 'number'],
  ]);
  const ends = validators[0]?.merit.season_ends;
  const unscored = validators.every(({ merit }) => !merit.last_scored) && [
    hint('Merit moves when a season with outcomes ends. An oracle reports one with:'),
    command('credence resolve ID true'),
  ];
  const footer = pages.footer(validators.length, 'validator');
  return panel(['Merit leaderboard', ends && ['The season ends ', when(ends)]], list, footer, unscored);
}

/** @param {ActorSummary[]} actors @param {Pages} pages */
function register(actors, pages) {
  const list = table(pages.slice(actors), [
    ['Actor', ({ name, revoked }) => [actorLink(name), revoked && [' ', badge('revoked')]]],
    ['Roles', ({ roles }) => roles.join(', ')],
    ['Owner', ({ owner }) => owner],
    ['Reputation', ({ trust, reputation }) => (trust === null ? NONE : meter(reputation.score))],
    ['Trust', ({ trust }) => meter(trust)],
  ]);
  return panel('Agents and people', list, pages.footer(actors.length, 'actor'));
}
