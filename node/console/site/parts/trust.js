// Trust over time, in an actor or in a peer hive.

import { h } from '../dom.js';
import { counted, decimal, signed } from '../format.js';
import { words } from '../vocabulary.js';
import { table } from './blocks.js';
import { scoreChart } from './charts.js';
import { when } from './values.js';
/** @import { TrustEvent } from '#api' */

/** @param {string} name @param {TrustEvent[]} events Oldest first @param {number} score */
export function trustOverTime(name, events, score) {
  const causes = table(events.toReversed(), [
    ['Cause', ({ cause }) => (typeof cause === 'string' ? words(cause) : 'Adjustment')],
    ['From', ({ by }) => by ?? 'The log'],
    ['When', ({ time }) => when(time)],
    ['Change', ({ change }) => signed(change), 'number'],
    ['Trust', ({ score }) => decimal(score), 'number'],
  ]);
  return [
    scoreChart(name, events, score),
    h('details', {}, h('summary', {}, `What moved it (${counted(events.length, 'event')})`), causes),
  ];
}
