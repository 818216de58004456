// A belief's events, in sentences.

import { h } from '../dom.js';
import { decimal, words } from '../format.js';
import { actorLink, beliefLink, caseLink, when } from './values.js';
/** @import { Child } from '../dom.js' */
/** @import { Entry } from '../types/beliefs.js' */

/** Newest first. @param {Entry[]} events */
export function timeline(events) {
  const step = (/** @type {Entry} */ entry) =>
    h('li', {}, h('p', {}, sentence(entry)), h('small', {}, when(entry.time), ` · event ${entry.index}`));
  return h('ol', { class: 'timeline' }, events.toReversed().map(step));
}

/** @param {Entry} entry @returns {Child} */
function sentence(entry) {
  switch (entry.type) {
    case 'submitted': {
      const opened = entry.round && `, opening round ${entry.round}`;
      return [actorLink(entry.sponsor), ` sent it, claiming ${decimal(entry.confidence)}`, opened];
    }
    case 'screened':
      return `The screen chose to ${entry.screening.recommendation} it, at a score of ${decimal(entry.screening.score)}`;
    case 'verdict':
      return [`Round ${entry.round} found it `, h('strong', {}, entry.status)];
    case 'restated':
      return ['It became ', h('strong', {}, entry.status), `, with confidence ${decimal(entry.confidence)}`];
    case 'retracted':
      return [actorLink(entry.sponsor), ' withdrew it'];
    case 'conflict':
      return ['It conflicts with ', beliefLink(entry.with)];
    case 'reopened':
      return `Round ${entry.round} opened: ${words(entry.trigger).toLowerCase()}`;
    case 'late-ballot':
      return [actorLink(entry.ballot.validator), ` voted to ${entry.ballot.vote}, with no say in round ${entry.round}`];
    case 'outcome-reported':
      return `${entry.oracle} reported an outcome, which needs more oracles`;
    case 'outcome':
      return ['It proved ', h('strong', {}, String(entry.truth)), `, said ${entry.oracles.join(', ')}`];
    case 'federation':
      return [words(entry.event), entry.peer && `: ${entry.peer}`, entry.status && `, ${entry.status}`];
    case 'case':
      return [caseLink(entry.case, 'A case'), ` about it: ${words(entry.step).toLowerCase()}`];
    default:
      return words(entry.type);
  }
}
