// How much the hive's own data says about six conditions of good oversight.

import { h } from '../dom.js';
import { NONE, count, duration } from '../format.js';
import { lowerWords, words } from '../vocabulary.js';
import { live } from '../live.js';
import { facts, figures, heading, hint, panel, sideBySide } from '../parts/blocks.js';
import { precision } from '../parts/cases.js';
import { onlyFor } from '../parts/failure.js';
import { badge } from '../parts/values.js';
/** @import { Page } from '../routes.js' */
/** @import { Audit } from '#api' */

/** @type {Record<string, string>} */
const QUESTIONS = {
  'net-value': 'Do agents save more time than review and repair take?',
  'meaningful-control': 'Do people’s decisions change what happens?',
  'accountability-and-recovery': 'Is it known what was done, and can it be put right?',
  'reviewer-learning': 'Do reviewers catch more as time goes on?',
  'junior-work': 'Do junior reviewers get work that matters?',
  'own-words': 'Is judgement recorded in people’s own words?',
};
/** The fields that the node names when it says what a condition lacks. @type {Record<string, string>} */
const FIELDS = {
  by_hand_seconds: 'a time by hand',
  review_seconds: 'the minutes of review',
  repair_seconds: 'time spent on repair',
};

/** @type {Page} */
export async function audit({ api, left }) {
  const load = () => api.get('/v1/audit').catch(onlyFor('reviewers, juniors, planters and admins'));
  const page = await live(left, 10_000, load, render);
  return [
    heading('Audit', 'A grade says how much data there is. Measured does not mean good: read the figures'),
    page.element,
  ];
}

/** @param {Audit} audit */
function render({ conditions, escalation_precision }) {
  const graded = (/** @type {string} */ wanted) => conditions.filter(({ grade }) => grade === wanted).length;
  return [
    figures([
      [
        'Measured',
        `${graded('measured')} of ${conditions.length}`,
        `${graded('partial')} partial, ${graded('absent')} absent`,
      ],
      precision(escalation_precision),
    ]),
    sideBySide(conditions.map(condition)),
  ];
}

/** @param {Audit['conditions'][0]} condition */
function condition({ name, grade, figures, missing }) {
  const needs = missing.map((need) =>
    h(
      'li',
      {},
      need.replace(/\w+_seconds/g, (name) => FIELDS[name] ?? lowerWords(name)),
    ),
  );
  return panel(
    [words(name), badge(grade)],
    hint(QUESTIONS[name]),
    h('div', { class: 'ledger' }, facts(Object.entries(figures).map(figure))),
    needs.length > 0 && h('div', { class: 'needs' }, h('h3', {}, 'To be measured, it needs'), h('ul', {}, needs)),
  );
}

/** @param {[string, number | null]} figure @returns {[string, string]} */
function figure([name, value]) {
  const label = words(name.replace(/_seconds$/, ' time'));
  if (value === null) return [label, NONE];
  if (value === 0 || !name.endsWith('_seconds')) return [label, count(value)];
  return [label, (value < 0 ? '−' : '') + duration(1000 * Math.abs(value))];
}
