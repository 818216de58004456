// What is wrong or waiting, and where to go about it.

import { h } from '../dom.js';
import { count, counted } from '../format.js';
import { live } from '../live.js';
import { judgeAlarms, nodeAlarms, validatorAlarms } from '../parts/alarms.js';
import { command, empty, heading, hint, notice, panel, sideBySide } from '../parts/blocks.js';
import { caseTable } from '../parts/cases.js';
import { badge, beliefLink, commas, peerLink } from '../parts/values.js';
import { isSilent } from '../warning.js';
/** @import { Attention, Hive, NodeStatus, SomeBeliefs, SomeCases } from '#api' */
/** @import { Page } from '../routes.js' */

const TROUBLES = /** @type {const} */ ([
  {
    name: 'contradicted',
    title: 'Contradicted',
    filter: 'status=contradicted',
    advice: 'These were found false. Mend the note or memory that each came from.',
  },
  {
    name: 'stale',
    title: 'Stale',
    filter: 'status=stale',
    advice: 'These were confirmed once, and no longer are. Bring their sources up to date, or retract them.',
  },
  {
    name: 'conflicting',
    title: 'In conflict',
    filter: 'conflict=true',
    advice: 'Each cannot be true together with another. Retract the one that is wrong.',
  },
  {
    name: 'due',
    title: 'Due for a check',
    filter: 'due=true',
    advice: 'The hive will judge these again by itself. Until then, their status may be out of date.',
  },
]);

/** @type {Page} */
export async function attention({ api, left }) {
  const load = () => Promise.all([api.get('/v1/attention'), api.get('/v1/status'), api.get('/v1/hive')]);
  return (await live(left, 2000, load, (answers) => render(...answers))).element;
}

/** @param {Attention} found @param {NodeStatus} status @param {Hive} hive */
function render(found, status, hive) {
  const alarms = [nodeAlarms(status, hive), judgeAlarms(found), validatorAlarms(found), peerAlarms(found)]
    .flat()
    .filter((alarm) => !!alarm);
  const troubles = TROUBLES.filter(({ name }) => found[name].total > 0).map((it) => beliefs(it, found[it.name]));
  const isWell = alarms.length === 0 && troubles.length === 0 && found.cases.total === 0;
  return [
    heading('Needs attention', 'What is wrong or waiting, in the hive and in your scopes'),
    h('div', { class: 'stack close' }, alarms),
    found.cases.total > 0 && cases(found.cases),
    troubles.length > 0 && sideBySide(troubles),
    isWell && status.ready && !isSilent() && allIsWell(status),
  ];
}

/** @param {NodeStatus} status */
function allIsWell({ verdicts }) {
  if (verdicts === 0) {
    const example = command("credence validate 'The billing queue is Kafka'");
    return empty('The hive has judged nothing yet. Send it a belief:', example);
  }
  return empty(
    'Nothing needs attention. No belief is contradicted, stale, in conflict or due, and no case is waiting.',
    h('a', { href: '#/beliefs' }, 'See the beliefs'),
  );
}

/** @param {Attention} found */
function peerAlarms({ peers_down, disagreements }) {
  const link = h('a', { href: '#/federation' }, 'See the disagreements');
  return [
    peers_down.length > 0 && notice('warn', 'These peer hives do not answer: ', commas(peers_down.map(peerLink))),
    !!disagreements && notice('warn', `Peer hives hold the opposite of ${counted(disagreements, 'verdict')}. `, link),
  ];
}

/** @param {SomeCases} waiting */
function cases({ total, cases }) {
  const all = h('a', { href: '#/review' }, `${counted(total, 'case')} in the queue`);
  return panel(['Waiting for a person', all], caseTable(cases));
}

/** @param {(typeof TROUBLES)[number]} trouble @param {SomeBeliefs} some */
function beliefs({ name, title, filter, advice }, { total, beliefs }) {
  const entries = beliefs.map((belief) => {
    const status = belief.status !== name && badge(belief.status);
    return h('li', {}, h('header', {}, beliefLink(belief), h('span', { class: 'aside' }, status, ` ${belief.scope}`)));
  });
  const all = h(
    'a',
    { href: `#/beliefs?${filter}` },
    total > beliefs.length ? `See all ${count(total)}` : counted(total, 'belief'),
  );
  return panel([title, all], hint(advice), h('ul', { class: 'entries' }, entries));
}
