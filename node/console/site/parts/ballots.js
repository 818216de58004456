// How validators voted, and why.

import { h } from '../dom.js';
import { decimal, percent, words } from '../format.js';
import { hint } from './blocks.js';
import { absent, actorLink, badge, beliefLink, commas, meter, quotation, verbatim } from './values.js';
/** @import { Ballot, Belief, Verdict } from '../types/beliefs.js' */

const HEAVIEST = 2.5;
const DOUBTS = {
  unknown: 'Too few validators knew.',
  split: 'The validators disagreed.',
  silent: 'Validators that could have decided it did not answer.',
  broken: 'Validators that could have decided it have a broken judge.',
};

/** The verdict's weight on each side, and every ballot. @param {Belief} belief */
export function ballots({ verdict, late_ballots = [], open_round }) {
  const waiting = open_round && `Round ${open_round.round} is open, at ${open_round.stakes} stakes.`;
  if (!verdict) return hint(waiting ?? 'No round has judged it.');
  return [
    waiting && hint(waiting, ' Until it ends, this verdict stands.'),
    tally(verdict),
    list(verdict.ballots),
    verdict.absent.length > 0 && hint('No ballot from ', commas(verdict.absent.map(actorLink)), '.'),
    folded('First ballots, before validators read each other', verdict.first_ballots),
    folded('Late and trial ballots, which had no say', late_ballots),
  ];
}

/** @param {Belief} belief */
export function headCount({ verdict }) {
  const sides = Map.groupBy(verdict?.ballots ?? [], ({ vote }) => vote);
  return `Ballots: ${[...sides].map(([vote, all]) => `${all.length} ${vote}`).join(', ') || 'none'}`;
}

/** @param {Verdict} verdict */
function tally({ ballots, support, threshold, reason }) {
  const weight = (/** @type {string} */ side) =>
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

/** @param {string} title @param {Ballot[]} all */
function folded(title, all) {
  return all.length > 0 && h('details', {}, h('summary', {}, `${title} (${all.length})`), list(all));
}

/** @param {Ballot[]} all */
function list(all) {
  return h('ul', { class: 'entries' }, all.map(entry));
}

/** @param {Ballot} ballot */
function entry({ validator, vote, confidence, weight, good_standing, reasoning, evidence, conflicts }) {
  const takesSide = vote === 'confirm' || vote === 'contradict';
  return h(
    'li',
    {},
    h(
      'header',
      {},
      actorLink(validator),
      badge(vote, takesSide ? `${words(vote)}s` : words(vote)),
      !good_standing && badge('poor', 'Not in good standing'),
      takesSide && h('small', {}, `${percent(confidence)} sure`),
      takesSide && h('span', { class: 'aside' }, meter(weight, { most: HEAVIEST, label: `Weight ${decimal(weight)}` })),
    ),
    reasoning ? verbatim(reasoning) : absent('No reasoning given'),
    evidence.map(quotation),
    conflicts.length > 0 && hint('Conflicts with ', commas(conflicts.map((id) => beliefLink(id)))),
  );
}
