// One actor's standing, and the evidence for it.

import { path } from '../api.js';
import { h } from '../dom.js';
import { count, decimal, signed } from '../format.js';
import { live } from '../live.js';
import { loneAlarm } from '../parts/alarms.js';
import { columns, command, empty, facts, figures, heading, hint, notice, panel, table } from '../parts/blocks.js';
import { scoreChart } from '../parts/charts.js';
import { breakdownBars, poolShare } from '../parts/merit.js';
import { trustOverTime } from '../parts/trust.js';
import { actorLink, badge, meter, when } from '../parts/values.js';
import { listAddress } from '../routes.js';
/** @import { ReputationReport as Reputation } from '#api' */
/** @import { Page } from '../routes.js' */
/** @import { ActorEvidence as Evidence, ActorReport, MeritReport as Merit, RecentVotes } from '#api' */

/** Each of an actor's other domains is a link. */
const CHARTS = 4;

/** @type {Page} */
export async function actor({ api, id, query, left }) {
  const load = () =>
    Promise.all([api.get('/v1/actors/{name}', { name: id }), api.get('/v1/actors', { q: id, role: 'validator' })]);
  const page = await live(left, 5000, load, ([report, { recent_votes }]) =>
    render(report, recent_votes[id], query.get('domain')),
  );
  return page.element;
}

/** @param {ActorReport} report @param {RecentVotes | undefined} votes @param {string | null} domain Whose trust comes first */
function render({ name, owner, roles, revoked, reputation, trust, weight, merit, evidence }, votes, domain) {
  const marks = [...roles, ...(revoked ? ['revoked'] : []), ...(merit?.barred ? ['barred'] : [])];
  const title = heading(
    name,
    [marks.map((mark) => badge(mark)), ` Owned by ${owner}`],
    ['Actors', listAddress('actors')],
  );
  if (trust === null) return [title, empty('People are not scored. Only agents and validators have a standing.')];
  return [
    title,
    votes?.stands_alone && loneAlarm(name, votes),
    figures([
      [
        'Reputation',
        decimal(reputation.score),
        `Right in ${count(reputation.right)} of ${count(reputation.checked)} checked`,
      ],
      ['Trust', decimal(trust), 'The mean over its domains'],
      weight !== null && ['Weight', decimal(weight), 'In the general domain'],
      merit && ['Merit', decimal(merit.score, 1), `Holds ${poolShare(merit)} of the pool`],
    ]),
    columns(
      evidence
        ? [reputationOverTime(reputation, evidence), trustByDomain(name, evidence, domain), weights(evidence)]
        : notice('info', 'Its history is shown only to admins, and to those who hold all of its scopes.'),
      [
        panel('Reputation’s parts', parts(reputation)),
        merit && panel('Merit', season(merit)),
        evidence && [
          scores(
            'Votes like',
            evidence.likeness.map((it) => [actorLink(it.validator), it.likeness]),
          ),
          scores(
            'Rapport',
            evidence.rapport.map((it) => [actorLink(it.with), it.rapport]),
          ),
          scores(
            'Trust that its capacities need',
            evidence.capacities.map((it) => [it.capacity, it.needs]),
          ),
        ],
      ],
    ),
  ];
}

/** @param {Reputation} reputation @param {Evidence} evidence */
function reputationOverTime({ score }, { reputation }) {
  const unchecked = empty(
    'No outcome has checked it yet. An oracle reports one with:',
    command('credence resolve ID true'),
  );
  return panel('Reputation over time', reputation.length > 0 ? scoreChart('Reputation', reputation, score) : unchecked);
}

/** @param {string} name @param {Evidence} evidence @param {string | null} first */
function trustByDomain(name, { trust, starting_trust }, first) {
  if (trust.length === 0) {
    const why = `Nothing has moved its trust from ${decimal(starting_trust)}. An admin sets where it starts with:`;
    return panel('Trust over time', empty(why, command('credence trust bootstrap NAME 0.3')));
  }
  const ordered = trust.toSorted(
    (a, b) => Number(b.domain === first) - Number(a.domain === first) || b.evidence - a.evidence,
  );
  const charts = ordered.slice(0, CHARTS).map(({ domain, score, confidence, trend, events }) => {
    const summary = `${decimal(score)}, with confidence ${decimal(confidence)} and trend ${signed(trend)}`;
    return panel([`Trust in ${domain}`, summary], trustOverTime(`Trust in ${domain}`, events, score));
  });
  const link = (/** @type {string} */ domain) => h('a', { href: path`#/actors/${name}?domain=${domain}` }, domain);
  return [
    ...charts,
    scores(
      'Trust in other domains',
      ordered.slice(CHARTS).map((it) => [link(it.domain), it.score]),
    ),
  ];
}

/** @param {Evidence} evidence */
function weights({ weights }) {
  const marks = (/** @type {boolean[]} */ recent) => {
    const label = `${recent.filter(Boolean).length} of ${recent.length} right`;
    const ticks = recent.map((right) => h('span', { class: right ? 'right' : 'wrong' }));
    return h('span', { class: 'marks', role: 'img', 'aria-label': label, title: label }, ticks);
  };
  const byDomain = table(weights, [
    ['Domain', ({ domain }) => domain],
    ['Latest ballots', ({ recent }) => marks(recent.slice(-24))],
    ['Accuracy', ({ accuracy }) => decimal(accuracy), 'number'],
    ['Form', ({ form }) => decimal(form), 'number'],
    ['Weight', ({ weight }) => decimal(weight), 'number'],
  ]);
  return weights.length > 0 && panel('Weight', byDomain);
}

/** @param {Reputation} reputation */
function parts({ accuracy, calibration, reliability }) {
  return facts([
    ['Accuracy', meter(accuracy)],
    ['Calibration', meter(calibration)],
    ['Reliability', meter(reliability)],
  ]);
}

/** @param {Merit} merit */
function season({ last_scored, season, season_ends, bond }) {
  const violations = season.soft_violations + season.hard_violations + season.fatal_violations;
  return [
    last_scored && [hint('Its last scored season'), breakdownBars(last_scored)],
    facts([
      ['This season', `${count(season.right)} right, ${count(season.wrong)} wrong`],
      ['Violations', count(violations)],
      ['Ends', season_ends && when(season_ends)],
      ['Bond', count(bond)],
    ]),
  ];
}

/** @param {string} title @param {[label: Node | string, score: number][]} rows */
function scores(title, rows) {
  return rows.length > 0 && panel(title, facts(rows.map(([label, score]) => [label, meter(score)])));
}
