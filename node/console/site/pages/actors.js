// The merit leaderboard, and everybody else.

import { h } from '../dom.js';
import { NONE, count, decimal } from '../format.js';
import { live } from '../live.js';
import { command, empty, field, heading, hint, panel, table } from '../parts/blocks.js';
import { breakdownBars, poolShare } from '../parts/merit.js';
import { actorLink, badge, meter, when } from '../parts/values.js';
/** @import { Page } from '../routes.js' */
/** @import { ActorSummary } from '../types/standing.js' */

const ROWS = 100;

/** @type {Page} */
export async function actors({ api, left }) {
  const name = h('input', { type: 'search', placeholder: 'A name, an owner or a role' });
  /** @type {() => Promise<{ actors: ActorSummary[] }>} */
  const load = () => api.get('/v1/actors');
  const lists = await live(left, 10_000, load, ({ actors }) => render(actors, name.value.trim().toLowerCase()));
  name.oninput = lists.redraw;
  const filter = h('div', { class: 'filters', role: 'search' }, field('Find', name));
  return [heading('Actors', 'Standing is earned from outcomes, never from agreeing'), filter, lists.element];
}

/** @param {ActorSummary[]} actors @param {string} wanted */
function render(actors, wanted) {
  const matches = (/** @type {ActorSummary} */ { name, owner, roles }) =>
    [name, owner, ...roles].some((text) => text.toLowerCase().includes(wanted));
  const ranked = actors
    .flatMap(({ merit, ...actor }) => (merit && !actor.revoked ? { ...actor, merit } : []))
    .sort((a, b) => b.merit.score - a.merit.score || b.reputation.score - a.reputation.score)
    .map((actor, place) => ({ ...actor, rank: place + 1 }));
  const [validators, others] = [
    ranked.filter(matches),
    actors.filter((it) => (!it.merit || it.revoked) && matches(it)),
  ];
  if (validators.length + others.length === 0) return empty('No actor matches. Try part of a name.');

  const ends = ranked[0]?.merit.season_ends;
  const leaderboard = table(validators.slice(0, ROWS), [
    [
      'Validator',
      (it) => [h('span', { class: 'rank' }, it.rank), actorLink(it.name), it.merit.barred && [' ', badge('barred')]],
    ],
    ['Merit', ({ merit }) => meter(merit.score, { most: 100, label: decimal(merit.score, 1), tone: 'accent' })],
    ['Last scored season', ({ merit }) => breakdownBars(merit.last_scored), 'wide'],
    ['Pool', ({ merit }) => poolShare(merit), 'number'],
    ['Reputation', ({ reputation }) => decimal(reputation.score), 'number'],
    ['Weight', ({ weight }) => decimal(weight), 'number'],
  ]);
  const register = table(others.slice(0, ROWS), [
    ['Actor', ({ name, revoked }) => [actorLink(name), revoked && [' ', badge('revoked')]]],
    ['Roles', ({ roles }) => roles.join(', ')],
    ['Owner', ({ owner }) => owner],
    ['Reputation', ({ trust, reputation }) => (trust === null ? NONE : meter(reputation.score))],
    ['Trust', ({ trust }) => meter(trust)],
  ]);
  const unscored = ranked.every(({ merit }) => !merit.last_scored) && [
    hint('Merit moves when a season with outcomes ends. An oracle reports one with:'),
    command('credence resolve ID true'),
  ];
  return [
    validators.length > 0 &&
      panel(['Merit leaderboard', ends && ['The season ends ', when(ends)]], leaderboard, rest(validators), unscored),
    others.length > 0 && panel('Agents and people', register, rest(others)),
  ];
}

/** @param {unknown[]} all */
function rest({ length }) {
  return length > ROWS && hint(`These are the first ${ROWS} of ${count(length)}. Type a name to find the others.`);
}
