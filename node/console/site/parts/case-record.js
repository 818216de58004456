// What has happened to a case: decisions, receipts and refusals.

import { h } from '../dom.js';
import { duration } from '../format.js';
import { words } from '../vocabulary.js';
import { facts, hint, notice, panel } from './blocks.js';
import { changeInFull, intentOf } from './cases.js';
import { absent, badge, commas, quotation, when } from './values.js';
/** @import { Card, CaseReceipt, Decision, Obstacle, Stage } from '#api' */

const DONE = { approve: 'approved', reject: 'rejected', amend: 'amended', delegate: 'delegated' };
/** @type {Record<Stage, string>} */
const STAGES = {
  signed: 'The decision was made',
  'relay-accepted': 'A node took it',
  'projection-committed': 'A certified checkpoint holds it',
  'consumer-received': 'The agent has it',
  applied: 'The agent carried it out',
  'not-applied': 'The agent did not carry it out',
  'applied-manually': 'A person carried it out',
};
/** @type {Record<Obstacle, string>} */
const OBSTACLES = {
  'loosens-panel': 'The request claimed less risk than its panel allows',
  gate: 'The agent lacks the capacity, or the trust for it',
  beliefs: 'It named too few beliefs, or one that reviewers cannot see',
  'key-reused': 'Another request has the same key',
  'queue-full': 'The queue was full',
  'no-authority': 'Its sender lacks the role',
  'own-request': 'Nobody decides their own case',
  'not-delegated': 'The case was not delegated to that junior',
  'short-rationale': 'The rationale was too short',
  'already-decided': 'Somebody had already decided',
  'not-possible': 'The case does not take that, or no longer does',
  backwards: 'The action was already past that stage',
  incomplete: 'The report did not say what was done',
  'not-approved': 'The action was not approved',
  'changed-action': 'The report was about another action than the approved one',
  decoy: 'A decoy can never be carried out',
  unchanged: 'The amendment changed nothing',
};

/** @param {Card} card */
export function decisions({ decisions, subject, forgotten }) {
  /** @param {Decision} decision */
  function entry({ number, choice, by, machine, to, amendment, rationale, at, superseded, ...decision }) {
    const found = subject !== 'action' && subject !== 'petition' && choice !== 'delegate';
    return h(
      'li',
      {},
      h(
        'header',
        {},
        badge(superseded ? 'superseded' : DONE[choice], found ? `Found ${choice === 'approve'}` : words(DONE[choice])),
        h('strong', {}, machine ? 'By the machine' : `By ${by}`, to && `, to ${to}`),
        superseded && badge('superseded'),
        h('span', { class: 'aside' }, `Decision ${number}, `, when(at)),
      ),
      rationale
        ? quotation(rationale)
        : !machine && absent(forgotten ? 'Any rationale was erased' : 'No rationale given'),
      amendment && [
        hint('Approved instead: ', amendment.intent ? intentOf(amendment.intent) : absent('No intent given')),
        changeInFull(amendment.change),
      ],
      !!decision.review_seconds && hint(`Reviewed for ${duration(1000 * decision.review_seconds)}.`),
      decision.delegated_by && hint(`Delegated by ${decision.delegated_by}.`),
      decision.reported_outcome && hint('As an oracle, they thereby reported the belief’s outcome.'),
    );
  }
  return decisions.length > 0 && panel('Decisions', h('ol', { class: 'entries' }, decisions.map(entry)));
}

/** @param {Card} card */
export function receipts({ subject, receipts, intent_match, stage }) {
  if (subject !== 'action' && receipts.length === 0) return null;
  const isApplied = stage?.startsWith('applied');
  const match = intent_match
    ? notice('good', 'What was done matches the intent.')
    : notice('bad', 'What was done is not what was intended.');
  return panel(
    'Receipts',
    receipts.length > 0
      ? h('ol', { class: 'timeline' }, receipts.map(step))
      : hint('Once it is decided, this shows whether it took effect.'),
    isApplied && (intent_match === null ? hint('There is no intent to compare with what was done.') : match),
    subject === 'action' && stage && !stage.includes('applied') && hint('The agent has not yet said what it did.'),
  );
}

/** @param {CaseReceipt} receipt */
function step({ stage, at, by, did, note, continuation, decision }) {
  const byHand = continuation?.continuation;
  return h(
    'li',
    { class: stage === 'not-applied' ? 'reached bad' : 'reached good' },
    h('p', {}, STAGES[stage]),
    h('small', {}, commas([decision && `Decision ${decision}`, by, at && when(at)].filter(Boolean))),
    facts([
      ['Did', did && intentOf(did)],
      ['By hand', byHand?.performed_by],
      ['Evidence', byHand && quotation(byHand.evidence)],
      ['Note', note && quotation(note)],
    ]),
  );
}

/** @param {Card} card */
export function repairs({ repairs }) {
  const entries = repairs.map(({ at, by, seconds, note }) =>
    h('li', {}, h('p', {}, duration(1000 * seconds)), h('small', {}, `${by} · `, when(at)), note && quotation(note)),
  );
  return entries.length > 0 && panel('Repairs', h('ol', { class: 'timeline' }, entries));
}

/** @param {Card} card */
export function refusals({ refusals }) {
  const entries = refusals.map(({ at, by, reason }) =>
    h('li', {}, h('p', {}, OBSTACLES[reason]), h('small', {}, `${by} · `, when(at))),
  );
  return entries.length > 0 && panel('Refused by the hive', h('ol', { class: 'timeline' }, entries));
}
