// A season's merit: three signed terms, drawn from a common zero.

import { h } from '../dom.js';
import { decimal, percent, signed } from '../format.js';
import { words } from '../vocabulary.js';
import { absent } from './values.js';
/** @import { Breakdown, MeritReport as Merit } from '#api' */

const POOL = 1_000_000;
const TERMS = /** @type {const} */ (['performance', 'conduct', 'drawdown']);

/** @param {Merit} merit */
export function poolShare({ units }) {
  return percent(units / POOL);
}

/** @param {Breakdown | null} breakdown */
export function breakdownBars(breakdown) {
  if (!breakdown) return absent('Not scored yet');
  const rows = TERMS.map((term) => {
    const points = breakdown[term];
    const bar = h('span', {
      class: points < 0 ? 'loss' : 'gain',
      style: `--points: ${Math.min(100, Math.abs(points))}`,
    });
    return h('div', {}, h('dt', {}, words(term)), h('dd', {}, bar, h('span', {}, signed(points, 1))));
  });
  const net = h(
    'div',
    { class: 'net' },
    h('dt', {}, 'Net'),
    h('dd', {}, h('span'), h('span', {}, decimal(breakdown.net, 1))),
  );
  return h('dl', { class: 'breakdown' }, rows, net);
}
