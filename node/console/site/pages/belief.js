// One belief, with all that stands behind its status.

import { path } from '../api.js';
import { h } from '../dom.js';
import { count, counted, date, decimal, words } from '../format.js';
import { live } from '../live.js';
import { ballots } from '../parts/ballots.js';
import { columns, command, facts, heading, hint, notice, panel, table } from '../parts/blocks.js';
import { timeline } from '../parts/history.js';
import { absent, actorLink, badge, beliefLink, commas, download, hash } from '../parts/values.js';
import { meter, peerLink, quotation, verbatim, when } from '../parts/values.js';
/** @import { Page } from '../routes.js' */
/** @import { Abroad, Belief, Certificate, Entry, Screening } from '../types/beliefs.js' */
/** @import { Hive } from '../types/hive.js' */

/** A longer text gets a panel, and only its start is the title. */
const TITLE_LENGTH = 200;
const SPONSORS = 20;
/** @type {Record<string, string>} */
const FACTORS = {
  'low-reputation-source': 'Its sponsor has often been wrong.',
  'high-confidence-no-validation': 'It claimed much before anyone had confirmed it.',
  'conflicts-with-trusted-knowledge': 'It conflicts with a confirmed belief from a reputable sponsor.',
  'statistical-outlier': 'Its claimed confidence is far from the others in its domain.',
  'suspicious-confidence-trajectory': 'Its sponsor’s claim rose quickly.',
  'context-manipulation': 'Its context is too thin for its claim, at odds with itself, or sensitive.',
  'embedded-instructions': 'It addresses the model that will read it, or hides characters.',
};

/** @type {Page} */
export async function belief({ api, id, query, left }) {
  const before = query.get('before');
  const history = path`/v1/beliefs/${id}/history` + (before ? path`?before=${before}` : '');
  /** @type {() => Promise<[Belief, { events: Entry[] }, Hive]>} */
  const load = () =>
    Promise.all([api.get(path`/v1/beliefs/${id}?certificate=true`), api.get(history), api.get('/v1/hive')]);
  return (await live(left, 3000, load, ([belief, { events }, hive]) => render(belief, events, hive))).element;
}

/** @param {Belief} belief @param {Entry[]} events @param {Hive} hive */
function render(belief, events, hive) {
  const { id, content, verdict, outcome, certificate, federation } = belief;
  const isLong = content !== null && content.length > TITLE_LENGTH;
  const title = isLong ? `${content.slice(0, TITLE_LENGTH).toWellFormed()}…` : content;
  const confidence =
    belief.confidence === null ? 'Nobody could judge it yet' : `Confidence ${decimal(belief.confidence)}`;
  const round = verdict && `Round ${verdict.round}, ${verdict.mode} mode, ${verdict.stakes} stakes`;
  const [oldest] = events;
  const earlier = oldest?.previous !== undefined && path`#/beliefs/${id}?before=${oldest.index}`;
  return [
    heading(
      title ?? absent('This belief’s text was erased'),
      [badge(belief.status), ` ${confidence}`],
      ['Beliefs', '#/beliefs'],
    ),
    outcome &&
      notice('info', `It proved ${outcome.truth}, said ${outcome.oracles.join(', ')}. That overrides any verdict.`),
    columns(
      [
        isLong && panel('Full text', verbatim(content)),
        panel(['Ballots', round], ballots(belief)),
        federation && panel('Other hives', abroad(federation)),
        panel('Sponsors', sponsors(belief)),
        panel('History', timeline(events), earlier && h('a', { href: earlier }, 'Earlier events')),
      ],
      [
        panel('About', about(belief)),
        panel(['Screen', badge(belief.screening.recommendation)], screen(belief.screening)),
        panel('Certificate', certificate ? proof(id, certificate, hive) : hint('It gets one with its first verdict.')),
      ],
    ),
  ];
}

/** @param {Belief} belief */
function about(belief) {
  const { valid_from, valid_until, revalidate_at, superseded_by, verdict } = belief;
  const context = Object.entries(belief.context).filter(([key]) => key !== 'domain');
  const links = (/** @type {string[]} */ ids) => commas(ids.map((id) => beliefLink(id)));
  return facts([
    ['Check due', belief.check_due && words(belief.check_due)],
    ['Domain', belief.domain],
    ['Scope', belief.scope],
    ['Context', context.map(([key, value]) => verbatim(`${key} = ${value}`))],
    ['Holds from', valid_from && date(valid_from)],
    ['Holds until', valid_until && date(valid_until)],
    ['Grounds', verdict?.grounds && words(verdict.grounds)],
    ['Reach', belief.reach && words(belief.reach)],
    ['To rise, needs', belief.missing?.map(verbatim)],
    ['Conflicts with', links(belief.conflicts?.map(({ id }) => id) ?? [])],
    ['Disputed by', links(belief.disputed_by ?? [])],
    ['Superseded by', superseded_by && beliefLink(superseded_by)],
    ['Uses', count(belief.uses)],
    ['Next check', revalidate_at && when(revalidate_at)],
    ['Id', hash(belief.id)],
  ]);
}

/** @param {Screening} screening */
function screen({ score, factors }) {
  const factor = (/** @type {string} */ name) => h('li', {}, h('strong', {}, words(name)), hint(FACTORS[name]));
  return [
    facts([['Risk score', meter(score, { tone: 'warn' })]]),
    factors.length > 0 ? h('ul', { class: 'entries' }, factors.map(factor)) : hint('It showed no sign of poisoning.'),
  ];
}

/** @param {Belief} belief */
function sponsors({ sponsors }) {
  if (sponsors.length === 0) return hint('Every sponsor has withdrawn.');
  const entries = sponsors.slice(0, SPONSORS).map(({ agent, confidence, tags = [], evidence = [], ...sponsor }) => {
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
  const others = sponsors.length - SPONSORS;
  return [h('ul', { class: 'entries' }, entries), others > 0 && hint(`And ${counted(others, 'other')}.`)];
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
