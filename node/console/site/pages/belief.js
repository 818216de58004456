// One belief, with all that stands behind its status.

import { path } from '../api.js';
import { h } from '../dom.js';
import { count, counted, date, decimal, shortened } from '../format.js';
import { wholeId } from '../ids.js';
import { live } from '../live.js';
import { ballots, otherRounds, roundTitle } from '../parts/ballots.js';
import { columns, command, facts, heading, hint, notice, panel, table } from '../parts/blocks.js';
import { timeline } from '../parts/history.js';
import { Pages } from '../parts/list.js';
import { absent, actorLink, badge, download, hash, meter, namedBelief } from '../parts/values.js';
import { peerLink, quotation, verbatim, when } from '../parts/values.js';
import { listAddress } from '../routes.js';
import { TRIGGERS, words } from '../vocabulary.js';
/** @import { Abroad, Belief, Certificate, Entry, Explanation, Factor, Hive, Screening, Status } from '#api' */
/** @import { Named } from '../parts/values.js' */
/** @import { Page } from '../routes.js' */

/** @type {Record<Factor, string>} */
const FACTORS = {
  'low-reputation-source': 'Its sponsor has often been wrong.',
  'high-confidence-no-validation': 'It claimed much before anyone had confirmed it.',
  'conflicts-with-trusted-knowledge': 'It conflicts with a confirmed belief from a reputable sponsor.',
  'statistical-outlier': 'Its claimed confidence is far from the others in its domain.',
  'suspicious-confidence-trajectory': 'Its sponsor’s claim rose quickly.',
  'context-manipulation': 'Its context is too thin for its claim, at odds with itself, or sensitive.',
  'embedded-instructions': 'It addresses the model that will read it, or hides characters.',
};
/** What to do about a belief that does not stand. @type {Partial<Record<Status, string>>} */
const ADVICE = {
  contradicted:
    'Mend the note or memory that it came from. If it is the evidence below that is wrong, mend that source.',
  stale: 'If it still holds, say so again in a source that the validators read. If not, its sponsor can retract it.',
  inconclusive: 'Do not rely on it yet. A source that settles it, or an oracle’s report, will decide it.',
  rejected: 'The screen’s panel says what it found. Its sponsor can send it again without that.',
};

/** @type {Page} */
export async function belief({ api, query, left, ...visit }) {
  const id = await wholeId('belief', visit.id, left, (id) => api.get('/v1/beliefs/{id}', { id }));
  const before = Number.parseInt(query.get('before') ?? '') || undefined;
  const load = () =>
    Promise.all([
      api.get('/v1/beliefs/{id}', { id, certificate: true }),
      api.get('/v1/beliefs/{id}/explanation', { id }),
      api.get('/v1/beliefs/{id}/history', { id, before }),
      api.get('/v1/hive'),
    ]);
  const page = await live(left, 2000, load, ([belief, explanation, { events }, hive]) => [
    title(belief),
    h('div', { class: 'stack close' }, findings(belief, explanation)),
    columns(
      [
        fullText(belief),
        ...rounds(belief, explanation),
        belief.federation && panel('Other hives', abroad(belief.federation)),
        panel('Sponsors', sponsors(belief, new Pages(query, 'sponsor-page'))),
        history(events, explanation, before !== undefined),
      ],
      [
        panel('About', about(belief, explanation.named)),
        panel(['Screen', badge(belief.screening.recommendation)], screen(belief.screening)),
        panel(
          'Certificate',
          belief.certificate ? proof(id, belief.certificate, hive) : hint('It gets one with its first verdict.'),
        ),
      ],
    ),
  ]);
  return page.element;
}

/** @param {Belief} belief */
function title({ content, status, confidence }) {
  const summary = [badge(status), confidence !== null && ` Confidence ${decimal(confidence)}`];
  const text = content === null ? absent('This belief’s text was erased') : shortened(content);
  return heading(text, summary, ['Beliefs', listAddress('beliefs')]);
}

/** @param {Belief} belief */
function fullText({ content }) {
  return content !== null && content !== shortened(content) && panel('Full text', verbatim(content));
}

/** Why it stands as it does, and what casts doubt on that. @param {Belief} belief @param {Explanation} explanation */
function findings({ status, superseded_by, check_due, conflicts = [], disputed_by = [] }, { reason, named }) {
  const newer = superseded_by && [' It is ', namedBelief(superseded_by, named), '.'];
  const isSettled = reason?.cause === 'outcome' || reason?.cause === 'corrected';
  const advice = !isSettled && ADVICE[status];
  return [
    reason && notice(isSettled ? 'info' : 'warn', reason.detail, newer),
    advice && hint(advice),
    status === 'pending' && notice('info', 'It has no verdict yet.'),
    check_due &&
      notice('warn', `It is due to be judged again, as ${TRIGGERS[check_due]}. Its status may be out of date.`),
    conflicts.map(({ id, newer, status }) =>
      notice('warn', `It conflicts with ${newer ? 'a newer' : 'an older'} belief: `, [
        namedBelief(id, named),
        ' ',
        badge(status),
      ]),
    ),
    disputed_by.map((id) =>
      notice('warn', 'The same was contradicted in a context that overlaps: ', namedBelief(id, named)),
    ),
  ];
}

/** @param {Belief} belief @param {Explanation} explanation */
function rounds(belief, explanation) {
  const others = otherRounds(belief, explanation);
  return [
    panel(['Ballots', belief.verdict && roundTitle(belief.verdict)], ballots(belief, explanation.named)),
    others.length > 0 && panel(['Other rounds', counted(others.length, 'round')], others),
  ];
}

/** @param {Entry[]} events @param {Explanation} explanation @param {boolean} isEarlier */
function history(events, explanation, isEarlier) {
  const [{ id }, [oldest]] = [explanation, events];
  return panel(
    'History',
    isEarlier && h('a', { href: path`#/beliefs/${id}` }, 'Latest events'),
    timeline(events, explanation),
    oldest?.previous != null && h('a', { href: path`#/beliefs/${id}?before=${oldest.index}` }, 'Earlier events'),
  );
}

/** @param {Belief} belief @param {Named} named */
function about(belief, named) {
  const { valid_from, valid_until, revalidate_at, supersedes = [], verdict } = belief;
  const context = Object.entries(belief.context).filter(([key]) => key !== 'domain');
  return facts([
    ['Domain', belief.domain],
    ['Scope', belief.scope],
    ['Context', context.map(([key, value]) => verbatim(`${key} = ${value}`))],
    ['Holds from', valid_from && date(valid_from)],
    ['Holds until', valid_until && date(valid_until)],
    ['Grounds', verdict?.grounds && words(verdict.grounds)],
    ['Reach', belief.reach && words(belief.reach)],
    ['To rise, needs', belief.missing?.map(verbatim)],
    ['Took over from', supersedes.map((id) => h('p', {}, namedBelief(id, named)))],
    ['Uses', count(belief.uses)],
    ['Next check', revalidate_at && when(revalidate_at)],
    ['Id', hash(belief.id)],
  ]);
}

/** @param {Screening} screening */
function screen({ score, factors }) {
  const factor = (/** @type {Factor} */ name) => h('li', {}, FACTORS[name]);
  return [
    facts([['Risk score', meter(score, { tone: 'warn' })]]),
    factors.length > 0 ? h('ul', { class: 'entries' }, factors.map(factor)) : hint('It showed no sign of poisoning.'),
  ];
}

/** @param {Belief} belief @param {Pages} pages */
function sponsors({ sponsors }, pages) {
  if (sponsors.length === 0) return hint('Every sponsor has withdrawn.');
  const entries = pages.slice(sponsors).map(({ agent, confidence, tags = [], evidence = [], ...sponsor }) => {
    const marks = /** @type {const} */ (['shareable', 'imported', 'rejected']).filter((mark) => sponsor[mark]);
    const header = h(
      'header',
      {},
      actorLink(agent),
      marks.map((mark) => badge(mark)),
      tags.map((tag) => badge('tag', `#${tag}`)),
      h('small', {}, `Claims ${decimal(confidence)}`),
    );
    return h('li', {}, header, evidence.map(quotation));
  });
  return [h('ul', { class: 'entries' }, entries), sponsors.length > 1 && pages.footer(sponsors.length, 'sponsor')];
}

/** @param {Abroad} abroad */
function abroad({ opinions, origins, shared_with, disagreement, reliance }) {
  const rows = [
    reliance && { peer: reliance.peer, status: 'confirmed', part: 'This hive cannot check it, and relies on the peer' },
    disagreement && { peer: disagreement.peer, status: disagreement.theirs, part: 'Disagrees with this hive' },
    ...opinions.map(({ peer, status, refusal }) => ({
      peer,
      status,
      part: refusal?.detail ?? 'Asked for its verdict',
    })),
    ...origins.map(({ peer, status }) => ({ peer, status, part: 'Shared it with this hive' })),
    ...shared_with.map((peer) => ({ peer, status: null, part: 'Was sent it' })),
  ].filter((row) => row !== null);
  return table(rows, [
    ['Peer', ({ peer }) => peerLink(peer)],
    ['Part', ({ part }) => part],
    ['Status there', ({ status }) => status && badge(status)],
  ]);
}

/** @param {string} id @param {Certificate} certificate @param {Hive} hive */
function proof(id, certificate, { membership }) {
  const { checkpoint, signatures } = certificate.certified;
  const name = (/** @type {string} */ key) => membership.members.find((it) => it.key === key)?.name ?? key.slice(0, 12);
  const file = `${id.slice(0, 12)}.json`;
  return [
    facts([
      [
        'Signed by',
        signatures
          .map(({ signer }) => name(signer))
          .sort()
          .join(', '),
      ],
      ['Checkpoint', `Height ${count(checkpoint.height)}, epoch ${checkpoint.epoch}`],
      [
        'Proves',
        `Event ${certificate.index} of ${checkpoint.log_size}, in ${counted(certificate.proof.length, 'step')}`,
      ],
      ['Log root', hash(checkpoint.log_root)],
    ]),
    download('Download the certificate', file, certificate),
    hint('This page is one node’s word. To rely on the verdict, check it offline:'),
    command(`credence verify ${file}`),
  ];
}
