// How validators voted, and why.

import { h } from '../dom.js';
import { decimal, percent } from '../format.js';
import { DOUBTS, MODES, lowerWords, words } from '../vocabulary.js';
import { hint } from './blocks.js';
import { absent, actorLink, badge, commas, meter, namedBelief, quotation, verbatim, when } from './values.js';
/** @import { Ballot, Belief, Explanation, VerdictOfBallot as Verdict, Vote } from '#api' */
/** @import { Named } from './values.js' */

/**
 * What a round's ballots are read against.
 * @typedef {object} Setting
 * @property {Named} named
 * @property {Verdict['status']} status The round's result
 * @property {boolean} [truth] What the belief then proved to be
 * @property {boolean} [isWordless] The hive no longer has the round's words
 */

const HEAVIEST = 2.5;
/** How a ballot's own words say that its judge failed, and where it looked for a refutation. */
const [BROKEN, SEARCHED] = ['broken: ', 'searched: '];
/** @type {Partial<Record<Vote, boolean>>} */
const SIDES = { confirm: true, contradict: false };

/** The verdict's weight on each side, and every ballot. @param {Belief} belief @param {Named} named */
export function ballots({ verdict, outcome, late_ballots = [], open_round }, named) {
  const waiting = open_round && `Round ${open_round.round} is open, at ${open_round.stakes} stakes.`;
  if (!verdict) return hint(waiting ?? 'No round has judged it.');
  // An outcome is true of its time, and says nothing against ballots that came after it.
  const isGraded = outcome && Date.parse(outcome.settled_at) >= Date.parse(verdict.decided_at);
  const setting = { named, status: verdict.status, truth: isGraded ? outcome.truth : undefined };
  return [
    waiting && hint(waiting, ' Until it ends, this verdict stands.'),
    ...round(verdict, setting),
    folded('Late and trial ballots, which had no say', late_ballots, setting),
  ];
}

/** Every round but the one whose verdict stands, newest first. @param {Belief} belief @param {Explanation} explanation */
export function otherRounds(belief, { rounds, named }) {
  const others = rounds.filter(({ verdict }) => verdict.round !== belief.verdict?.round);
  return others.map(({ verdict, counted, has_words }) => {
    const result = counted ? lowerWords(verdict.status) : 'no winner';
    const summary = h('summary', {}, `${roundTitle(verdict)}: ${result}, `, when(verdict.decided_at));
    const body = round(verdict, { named, status: verdict.status, isWordless: !has_words });
    return h('details', { id: `round-${verdict.round}` }, summary, h('div', { class: 'stack close' }, body));
  });
}

/** @param {Verdict} verdict */
export function roundTitle({ round, mode, stakes }) {
  return `Round ${round}, ${MODES[mode]}, at ${stakes} stakes`;
}

/** @param {Belief} belief */
export function headCount({ verdict }) {
  const sides = Map.groupBy(verdict?.ballots ?? [], ({ vote }) => vote);
  return `Ballots: ${[...sides].map(([vote, all]) => `${all.length} ${lowerWords(vote)}`).join(', ') || 'none'}`;
}

/** @param {Verdict} verdict @param {Setting} setting */
function round(verdict, setting) {
  return [
    tally(verdict),
    setting.isWordless && hint('The hive has only the votes of this round, and not their reasoning or evidence.'),
    list(verdict.ballots, setting),
    verdict.absent.length > 0 && hint('No ballot from ', commas(verdict.absent.map(actorLink)), '.'),
    folded('First ballots, before validators read each other', verdict.first_ballots, setting),
  ];
}

/** @param {Verdict} verdict */
function tally({ ballots, support, threshold, reason }) {
  const weight = (/** @type {Vote} */ side) =>
    decimal(ballots.reduce((sum, { vote, weight }) => sum + (vote === side ? weight : 0), 0));
  const leansTrue = (support ?? 0) >= 0.5;
  const lead = leansTrue ? support : 1 - (support ?? 0);
  const summary = `The heavier side has ${percent(lead)} of the weight. To win takes ${percent(threshold)}, and enough seats.`;
  return h(
    'div',
    { class: 'tally' },
    support !== null && [
      h('p', {}, h('span', {}, `${weight('confirm')} confirms`), h('span', {}, `${weight('contradict')} contradicts`)),
      h('div', { class: 'split', style: `--share: ${support}; --threshold: ${leansTrue ? threshold : 1 - threshold}` }),
    ],
    hint(reason && `${DOUBTS[reason]} `, support !== null && summary),
  );
}

/** @param {string} title @param {Ballot[]} all @param {Setting} setting */
function folded(title, all, setting) {
  return all.length > 0 && h('details', {}, h('summary', {}, `${title} (${all.length})`), list(all, setting));
}

/** @param {Ballot[]} all @param {Setting} setting */
function list(all, setting) {
  const entries = all.map((ballot) => entry(ballot, setting));
  return h('ul', { class: 'entries' }, entries);
}

/** @param {Ballot} ballot @param {Setting} setting */
function entry({ validator, vote, confidence, weight, good_standing, reasoning, evidence, conflicts }, setting) {
  const takesSide = vote in SIDES;
  const isBroken = vote === 'unable' && reasoning.startsWith(BROKEN);
  const dissent = against(vote, setting);
  const source = (/** @type {string} */ text) =>
    text.startsWith(SEARCHED) ? hint('Looked for a refutation in ', text.slice(SEARCHED.length)) : quotation(text);
  return h(
    'li',
    { class: dissent && 'dissent' },
    h(
      'header',
      {},
      actorLink(validator),
      isBroken ? badge('broken', 'Its judge is broken') : badge(vote, takesSide ? `${words(vote)}s` : words(vote)),
      dissent && badge('amiss', dissent),
      !good_standing && badge('poor', 'Not in good standing'),
      takesSide && h('small', {}, `${percent(confidence)} sure`),
      takesSide && h('span', { class: 'aside' }, meter(weight, { most: HEAVIEST, label: `Weight ${decimal(weight)}` })),
    ),
    reasoning
      ? verbatim(reasoning.slice(isBroken ? BROKEN.length : 0))
      : !setting.isWordless && absent('No reasoning given'),
    evidence.map(source),
    conflicts.length > 0 && hint('Conflicts with ', commas(conflicts.map((id) => namedBelief(id, setting.named)))),
  );
}

/** What a vote went against, if anything. @param {Vote} vote @param {Setting} setting */
function against(vote, { status, truth }) {
  const side = SIDES[vote];
  if (side === undefined) return null;
  if (truth !== undefined) return side === truth ? null : 'Proved wrong';
  return status === (side ? 'contradicted' : 'confirmed') ? 'Against the verdict' : null;
}
