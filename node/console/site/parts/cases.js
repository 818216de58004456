// What the pages about oversight have in common.

import { h } from '../dom.js';
import { NONE, count, percent } from '../format.js';
import { words } from '../vocabulary.js';
import { table } from './blocks.js';
import { badge, caseLink, erased, when } from './values.js';
/** @import { CaseSummary as Case, Intent, Share } from '#api' */

/** Past this many lines, a change is not worth colouring. */
const COLOURED_LINES = 2000;
/** @type {Record<string, string>} */
const DIFF_TONES = { '+': 'good', '-': 'bad', '@': 'info' };

/** @param {Case[]} cases */
export function caseTable(cases) {
  const title = (/** @type {Case} */ it) => [
    caseLink(it.id, h('span', { class: 'clamped' }, it.title ?? erased())),
    h('small', {}, origin(it), ` · ${it.scope}`, it.delegated_to && ` · delegated to ${it.delegated_to}`),
  ];
  return table(cases, [
    ['Case', title, 'wide'],
    ['Tier', ({ tier }) => badge(tier)],
    ['State', (it) => h('span', { class: 'badges' }, stateBadges(it))],
    ['Opened', ({ opened_at }) => when(opened_at)],
    ['If nobody decides', fate],
  ]);
}

/** @param {Case} summary */
function fate({ queued, self_approves_at, expires_at, state }) {
  if (self_approves_at) return ['Approves itself ', when(self_approves_at)];
  if (!queued || !expires_at) return NONE;
  return ['pending', 'escalated-on-age'].includes(state) ? ['Expires ', when(expires_at)] : 'It stands';
}

/** @param {Case} summary */
export function origin({ subject, kind, agent }) {
  const sentences = {
    action: `${agent} asks for ${kind}`,
    petition: `A peer hive asks for ${kind}`,
    inconclusive: 'The validators left a belief undecided',
    disagreement: 'A peer hive disagrees',
    verdict: 'A verdict, picked at random',
  };
  return sentences[subject];
}

/** Its state, and once it has ended, how. @param {Case} summary */
export function stateBadges({ state, stage, sampled, decoy, intent_match, overruled }) {
  const ending = stage?.includes('applied') && stage;
  const isAmiss = intent_match === false || overruled;
  return [
    state !== 'used' && badge(state),
    ending && badge(isAmiss ? 'amiss' : ending, words(ending)),
    intent_match === false && badge('amiss', 'Not as intended'),
    overruled && badge('amiss', 'Overruled'),
    sampled && badge('sampled'),
    decoy && badge('decoy'),
  ];
}

/** @param {Intent} intent */
export function intentOf({ operation, target }) {
  return h('span', { class: 'verbatim' }, h('strong', {}, operation), ' ', h('code', {}, target));
}

/** All of it: lines wrap, and nothing is folded or scrolled out of sight. @param {string} change */
export function changeInFull(change) {
  const lines = change.split(/(?<=\n)/);
  const isDiff = lines.length <= COLOURED_LINES && lines.some((line) => line.startsWith('@@'));
  const coloured = () => lines.map((line) => h('span', { class: DIFF_TONES[line.charAt(0)] }, line));
  return h('pre', { class: 'change' }, isDiff ? coloured() : change);
}

/** @param {Share} share */
export function outOf(share) {
  return `${count(share.count)} of ${count(share.of)}`;
}

/** @param {Share} share @returns {[string, string, string]} */
export function precision(share) {
  const note = `${outOf(share)} cases that people decided were not simply approved, or did not go as intended`;
  return ['Escalation precision', percent(share.share), note];
}
