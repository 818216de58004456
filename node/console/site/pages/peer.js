// One peer hive: its treaties, the trust that it has earned, and proof of its log.

import { button, fill, h } from '../dom.js';
import { count, counted, date, decimal, reason } from '../format.js';
import { words } from '../vocabulary.js';
import { live } from '../live.js';
import { command, empty, facts, figures, heading, hint, notice, panel, sideBySide, table } from '../parts/blocks.js';
import { onlyFor } from '../parts/failure.js';
import { linkState, linkTrouble } from '../parts/link.js';
import { Pages } from '../parts/list.js';
import { trustOverTime } from '../parts/trust.js';
import { badge, hash, meter, verbatim, when } from '../parts/values.js';
import { listAddress } from '../routes.js';
/** @import { Page, Visit } from '../routes.js' */
/** @import { PeerDetail, Petition, ProofReport, Terms, TreatyReport } from '#api' */

/** @type {Page} */
export async function peer(visit) {
  const readers = 'reviewers and admins who hold the scope shared';
  const load = () => visit.api.get('/v1/federation/peers/{name}', { name: visit.id }).catch(onlyFor(readers));
  const page = await live(visit.left, 2000, load, (peer) => render(peer, visit.query));
  return [page.element, proofs(visit, page.refresh)];
}

/** @param {PeerDetail} peer @param {URLSearchParams} query */
function render(peer, query) {
  const { name, trust_events, statements, last_refusal } = peer;
  const fork = '`credence federation show PEER --evidence FILE` saves the proof.';
  const proven = trust_events.findLast(({ cause }) => cause === 'valid-proof');
  const pages = new Pages(query, 'statement-page');
  const vouched = table(pages.slice(statements), [
    ['Its actor', ({ actor }) => actor],
    ['Domain', ({ domain }) => domain],
    ['Trust there', ({ score }) => meter(score)],
    ['As of', ({ as_of }) => when(as_of)],
  ]);
  return [
    heading(name, [linkState(peer), ' ', hash(peer.uri)], ['Federation', listAddress('federation')]),
    h(
      'div',
      { class: 'stack' },
      peer.forked && notice('bad', `It certified two logs that cannot both be true, so the link is closed. ${fork}`),
      linkTrouble(peer),
      last_refusal && notice('info', 'The last thing that it refused: ', last_refusal.detail),
    ),
    figures([
      ['Trust', decimal(peer.trust), `Reputation ${decimal(peer.reputation.score)}`],
      peer.relied_on && ['Relied on in', peer.relied_on === 'all' ? 'All domains' : peer.relied_on.only.join(', ')],
      ['Sent', count(peer.sent), `${count(peer.queued)} queued, ${count(peer.awaited)} unanswered`],
      ['Received', count(peer.received), `From ${counted(peer.nodes.length, 'node')}`],
      ['Proven height', count(peer.height), proven && ['Last credited for a proof ', when(proven.time)]],
    ]),
    sideBySide(
      panel('Treaties', treaties(peer.treaties)),
      panel(
        'Trust over time',
        trust_events.length > 0 ? trustOverTime('Trust', trust_events, peer.trust) : hint('Nothing has moved it yet.'),
      ),
    ),
    statements.length > 0 &&
      panel(['Trust statements', 'They grant nothing here'], vouched, pages.footer(statements.length, 'statement')),
    petitions('Its requests for authority', peer.petitions, new Pages(query, 'request-page')),
    petitions('This hive’s requests for authority', peer.own_petitions, new Pages(query, 'own-request-page')),
  ];
}

/** @param {TreatyReport[]} all */
function treaties(all) {
  if (all.length === 0)
    return empty('There is no treaty yet. An admin proposes one:', command('credence federation treaty propose PEER'));
  const entries = all.map(({ id, state, terms, offers, reason }) =>
    h(
      'li',
      {},
      h('header', {}, h('code', {}, id.slice(0, 12)), badge(state), h('small', {}, reason)),
      terms && clauses(terms),
      offers.map((it) => [
        hint(`${it.ours ? 'Our' : 'Its'} offer, revision ${it.revision}, not yet accepted`),
        clauses(it.terms),
      ]),
    ),
  );
  return h('ul', { class: 'entries' }, entries);
}

/** @param {Terms} terms */
function clauses({ domains, operations, rate_per_minute, expires }) {
  const allowed = Object.entries(operations).map(([name, trust = 0]) =>
    h('p', {}, words(name), trust > 0 && `, at trust ${decimal(trust)} or more`),
  );
  return facts([
    ['Domains', domains === 'all' ? 'All' : domains.only.join(', ')],
    ['Allows', allowed],
    ['Rate', `${count(rate_per_minute)} a minute`],
    ['Expires', expires ? date(expires) : 'Never'],
  ]);
}

/** @param {string} title @param {Petition[]} all @param {Pages} pages */
function petitions(title, all, pages) {
  const state = (/** @type {boolean | null} */ approved) =>
    approved ? 'approved' : approved === null ? 'pending' : 'rejected';
  const list = table(pages.slice(all), [
    ['Action', ({ action }) => action],
    ['For', ({ actor, domain }) => `${actor}, in ${domain}`],
    ['Why', ({ justification }) => verbatim(justification), 'wide'],
    ['Asked', ({ asked_at }) => when(asked_at)],
    ['State', ({ approved }) => badge(state(approved))],
  ]);
  return all.length > 0 && panel(title, list, pages.footer(all.length, 'request'));
}

/** @param {Visit} visit @param {() => Promise<void>} refresh */
function proofs({ api, me, id }, refresh) {
  const about = 'Every delivery proves that the peer’s log has only grown, and the hive asks again every 8 hours.';
  if (!me.roles.includes('admin') || me.scopes !== 'all')
    return panel('Proof', hint(about, ' An admin who holds every scope can ask for a proof here at any time.'));
  const result = h('div', { class: 'stack', role: 'status' });
  const ask = button('Ask for a proof now', async () => {
    fill(result, hint('Asking its nodes…'));
    try {
      fill(result, proof(await api.get('/v1/federation/peers/{name}/proof', { name: id })));
      await refresh();
    } catch (error) {
      fill(result, notice('bad', reason(error)));
    }
  });
  return panel('Proof', hint(about), ask, result);
}

/** @param {ProofReport} proof */
function proof({ forked, height, log_size, log_root, signers, extends: before }) {
  return [
    forked
      ? notice('bad', 'This proof contradicts an earlier one: the peer has forked.')
      : notice(
          'good',
          `Its log of ${counted(log_size, 'event')} extends the ${count(before)} that this hive had seen.`,
        ),
    facts([
      ['Checkpoint', `Height ${count(height)}, signed by ${counted(signers, 'node')}`],
      ['Log root', hash(log_root)],
    ]),
  ];
}
