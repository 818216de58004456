// How reviewers are doing, for admins.

import { h } from '../dom.js';
import { NONE, count, counted, duration, percent } from '../format.js';
import { empty, figures, heading, hint, panel, table } from '../parts/blocks.js';
import { outOf, precision } from '../parts/cases.js';
import { onlyFor } from '../parts/failure.js';
import { Pages, filteredList, textFilter } from '../parts/list.js';
/** @import { Share, Telemetry } from '#api' */
/** @import { Page } from '../routes.js' */

/** @type {Page} */
export async function telemetry(visit) {
  const { form, rows } = await filteredList(visit, {
    filters: { q: textFilter('Find', { type: 'search', placeholder: 'A reviewer’s name' }) },
    millis: 5000,
    load: () => visit.api.get('/v1/telemetry').catch(onlyFor('admins who hold every scope')),
    render: (telemetry, { q = '' }) => render(telemetry, q.toLowerCase(), new Pages(visit.query)),
  });
  return [heading('Telemetry', 'How people review. The machine’s decisions are left out'), form, rows];
}

/** @param {Telemetry} telemetry @param {string} wanted Part of a name @param {Pages} pages */
function render({ reviewers, escalation_precision }, wanted, pages) {
  const sum = (/** @type {(reviewer: Telemetry['reviewers'][0]) => number} */ figure) =>
    reviewers.reduce((total, reviewer) => total + figure(reviewer), 0);
  const decisions = sum((it) => it.decisions);
  if (decisions === 0) return empty('Nobody has decided a case yet.', h('a', { href: '#/review' }, 'Go to the queue'));
  const [caught, met] = [sum((it) => it.decoys_caught.count), sum((it) => it.decoys_caught.of)];
  const share = (/** @type {Share} */ it) =>
    it.of > 0 ? [percent(it.share), h('br'), h('small', {}, outOf(it))] : NONE;
  const found = reviewers.filter(({ reviewer }) => reviewer.toLowerCase().includes(wanted));
  const list = table(pages.slice(found), [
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
    panel(
      'Reviewers',
      list,
      pages.footer(found.length, 'reviewer'),
      hint('Times run from a case’s entering the queue. An override goes against the request.'),
    ),
  ];
}
