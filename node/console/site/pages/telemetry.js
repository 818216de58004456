// How reviewers are doing, for admins.

import { h } from '../dom.js';
import { NONE, count, counted, duration, percent } from '../format.js';
import { live } from '../live.js';
import { command, empty, figures, heading, hint, panel, table } from '../parts/blocks.js';
import { outOf, precision } from '../parts/cases.js';
/** @import { Page } from '../routes.js' */
/** @import { Share, Telemetry } from '../types/oversight.js' */

/** @type {Page} */
export async function telemetry({ api, me, left }) {
  const title = heading('Telemetry', 'How people review. The machine’s decisions are left out');
  if (!me.roles.includes('admin')) {
    return [
      title,
      empty('Figures about reviewers are for admins. To sign in as one:', command('credence console --as admin')),
    ];
  }
  return [title, (await live(left, 5000, () => api.get('/v1/telemetry'), render)).element];
}

/** @param {Telemetry} telemetry */
function render({ reviewers, escalation_precision }) {
  const sum = (/** @type {(reviewer: Telemetry['reviewers'][0]) => number} */ figure) =>
    reviewers.reduce((total, reviewer) => total + figure(reviewer), 0);
  const decisions = sum((it) => it.decisions);
  if (decisions === 0) return empty('Nobody has decided a case yet.', h('a', { href: '#/review' }, 'Go to the queue'));
  const [caught, met] = [sum((it) => it.decoys_caught.count), sum((it) => it.decoys_caught.of)];
  const share = (/** @type {Share} */ it) => (it.of > 0 ? [percent(it.share), ' ', h('small', {}, outOf(it))] : NONE);
  const list = table(reviewers, [
    ['Reviewer', ({ reviewer }) => reviewer],
    ['Decisions', ({ decisions }) => count(decisions), 'number'],
    ['Median time', ({ median_millis }) => duration(median_millis), 'number'],
    ['90th percentile', ({ p90_millis }) => duration(p90_millis), 'number'],
    ['Overrides', ({ overrides }) => share(overrides), 'number'],
    ['Superseded', ({ superseded }) => count(superseded), 'number'],
    ['Samples', ({ samples_decided }) => count(samples_decided), 'number'],
    ['Decoys caught', ({ decoys_caught }) => share(decoys_caught), 'number'],
  ]);
  return [
    figures([
      ['Decisions', count(decisions), `By ${counted(reviewers.filter((it) => it.decisions > 0).length, 'reviewer')}`],
      precision(escalation_precision),
      [
        'Decoys caught',
        met > 0 ? percent(caught / met) : NONE,
        met > 0 ? `${caught} of ${met}` : 'None has been opened',
      ],
    ]),
    panel('Reviewers', list, hint('Times run from a case’s entering the queue. An override goes against the request.')),
  ];
}
