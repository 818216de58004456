// A belief's events, in sentences.

import { h } from '../dom.js';
import { decimal } from '../format.js';
import { TRIGGERS, lowerWords, words } from '../vocabulary.js';
import { actorLink, caseLink, namedBelief, when } from './values.js';
/** @import { CaseEvent, Entry, Explanation, FederationEvent, Recommendation, Vote } from '#api' */
/** @import { Child } from '../dom.js' */

/** @type {Record<Recommendation, string>} */
const SCREENED = {
  accept: 'The screen let it through',
  monitor: 'The screen let it through, to be watched',
  verify: 'The screen asked for it to be checked',
  quarantine: 'The screen raised its stakes',
  reject: 'The screen rejected it',
};
/** @type {Record<Vote, string>} */
const VOTED = {
  confirm: 'confirmed it',
  contradict: 'contradicted it',
  'context-mismatch': 'could not speak for its context',
  unable: 'could not tell',
};
/** @type {Partial<Record<CaseEvent['step'], string>>} */
const CASE_STEPS = {
  held: 'was held for a person',
  sampled: 'was picked for review',
  'escalated-on-age': 'became overdue',
  expired: 'expired',
  refused: 'had a command refused',
  forgotten: 'had its text erased',
};

/** Newest first. @param {Entry[]} events @param {Explanation} explanation */
export function timeline(events, explanation) {
  const step = (/** @type {Entry} */ entry) =>
    h('li', {}, h('p', {}, sentence(entry, explanation)), h('small', {}, when(entry.time), ` · event ${entry.index}`));
  return h('ol', { class: 'timeline' }, events.toReversed().map(step));
}

/** @param {Entry} entry @param {Explanation} explanation @returns {Child} */
function sentence(entry, { named, corrections }) {
  switch (entry.type) {
    case 'submitted': {
      const opened = entry.round && `, opening round ${entry.round}`;
      return [actorLink(entry.sponsor), ` sent it, claiming ${decimal(entry.confidence)}`, opened];
    }
    case 'screened':
      return `${SCREENED[entry.screening.recommendation]}, at a risk of ${decimal(entry.screening.score)}`;
    case 'verdict':
      return [`Round ${entry.round} found it `, h('strong', {}, lowerWords(entry.status))];
    case 'attempt':
      return `Round ${entry.round} had no winner, and left the verdict standing`;
    case 'restated': {
      const confidence = entry.confidence !== null && `, with confidence ${decimal(entry.confidence)}`;
      return ['It stands as ', h('strong', {}, lowerWords(entry.status)), confidence];
    }
    case 'retracted':
      return [actorLink(entry.sponsor), ' withdrew it'];
    case 'conflict':
      return ['It conflicts with ', namedBelief(entry.with, named)];
    case 'reopened':
      return `Round ${entry.round} opened, as ${TRIGGERS[entry.trigger]}`;
    case 'challenge-survived':
      return `It survived an attempt to refute it, in round ${entry.round}`;
    case 'varied':
      return `Round ${entry.round} asked whether it holds beyond its context`;
    case 'late-ballot':
      return [actorLink(entry.ballot.validator), ` ${VOTED[entry.ballot.vote]}, with no say in round ${entry.round}`];
    case 'outcome-reported':
      return `${entry.oracle} reported an outcome, which needs more oracles`;
    case 'outcome': {
      const truth = h('strong', {}, String(entry.truth));
      if (!entry.corrected) return ['It proved ', truth, `, said ${entry.oracles.join(', ')}`];
      const admins = corrections.find(({ index }) => index === entry.index)?.admins.join(', ');
      return ['The admins corrected its outcome to ', truth, admins && `: ${admins} approved that`];
    }
    case 'checked':
      return [`${entry.by.join(', ')} observed it to be `, h('strong', {}, String(entry.truth))];
    case 'forgotten':
      return 'The admins erased its text';
    case 'federation':
      return abroad(entry);
    case 'case':
      return [caseLink(entry.case, 'A case'), ` about it ${CASE_STEPS[entry.step] ?? `was ${lowerWords(entry.step)}`}`];
    default:
      return words(entry.type);
  }
}

/** @param {FederationEvent} entry */
function abroad(entry) {
  switch (entry.event) {
    case 'dispatched':
      return 'This hive sent a peer a message about it';
    case 'peer-judged':
      return `The peer ${entry.peer} found it ${lowerWords(entry.status)}`;
    case 'disagreed':
      return `The peer ${entry.peer} disagreed: it is ${lowerWords(entry.theirs)} there, and ${lowerWords(entry.ours)} here`;
    case 'imported':
      return `The peer ${entry.peer} shared it, as ${lowerWords(entry.status)}`;
    case 'relied-on':
      return `This hive began to rely on the verdict of the peer ${entry.peer}`;
    case 'reliance-ended':
      return 'This hive stopped relying on a peer’s verdict';
    default:
      return `A message between hives was ${lowerWords(entry.event)}`;
  }
}
