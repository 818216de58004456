// What is wrong with the hive's nodes, judges and validators, and what to do about it.

import { count, counted } from '../format.js';
import { notice } from './blocks.js';
import { actorLink, commas } from './values.js';
/** @import { Attention, Hive, NodeStatus, RecentVotes } from '#api' */

/** @param {NodeStatus} status @param {Hive} hive */
export function nodeAlarms({ node, peer_heights }, { membership, equivocations }) {
  const names = membership.members.map(({ name }) => name);
  const lost = names.filter((name) => name !== node && !Object.hasOwn(peer_heights, name)).join(', ');
  const liars = equivocations.map(({ node }) => node).join(', ');
  return [
    liars && notice('bad', `Proven to have signed conflicting messages: ${liars}. See \`credence evidence list\`.`),
    lost && notice('warn', `This node hears nothing from ${lost}. \`credence doctor\` names the cause.`),
  ];
}

/** @param {Attention} found */
export function judgeAlarms({ node, broken_judges, failing_validators, overdue_checks }) {
  const own = broken_judges.map(({ judge, cause }) =>
    notice(
      'bad',
      `The ${judge} judge of ${node ?? 'this node'} is broken: `,
      `${cause ?? 'its operator can see why'}.`,
    ),
  );
  const advice = 'These validators say that a judge of theirs is broken. `credence doctor` names the cause: ';
  const backlog = `The hive is behind with ${counted(overdue_checks, 'belief')} to judge again. \`credence doctor\` names the cause.`;
  return [
    overdue_checks > 0 && notice('warn', backlog),
    ...own,
    failing_validators.length > 0 && notice('bad', advice, commas(failing_validators.map(actorLink))),
  ];
}

/** @param {Attention} found */
export function validatorAlarms({ lone_validators, silent_validators }) {
  return [
    ...Object.entries(lone_validators).map(([name, votes]) => loneAlarm(name, votes)),
    silenceAlarm(silent_validators),
  ];
}

/** @param {string} name @param {RecentVotes} votes */
export function loneAlarm(name, { ballots, outvoted }) {
  return notice('bad', '', [
    actorLink(name),
    ` voted against the verdict in ${count(outvoted)} of its last ${count(ballots)} ballots. It may be lying, or have `,
    'other sources. Read its reasoning, and have an oracle report a few outcomes: they take weight from whoever is wrong.',
  ]);
}

/** @param {Record<string, string>} silent */
export function silenceAlarm(silent) {
  const names = Object.keys(silent);
  const advice = 'These validators have let a deadline pass without a ballot. Check that they are running: ';
  return names.length > 0 && notice('warn', advice, commas(names.map(actorLink)));
}
