// One case: all of what is proposed, then the controls, and only then the agent's own view of the risk.

import { h, patch } from '../dom.js';
import { date, percent } from '../format.js';
import { words } from '../vocabulary.js';
import { wholeId } from '../ids.js';
import { watch } from '../live.js';
import { ballots, headCount } from '../parts/ballots.js';
import { columns, facts, heading, hint, notice, panel } from '../parts/blocks.js';
import { decisions, receipts, refusals, repairs } from '../parts/case-record.js';
import { changeInFull, intentOf, origin, stateBadges } from '../parts/cases.js';
import { DecisionForm } from '../parts/decision-form.js';
import { repairForm } from '../parts/repair-form.js';
import { absent, actorLink, badge, beliefLink, erased, hash } from '../parts/values.js';
import { peerLink, quotation, verbatim, when } from '../parts/values.js';
import { listAddress } from '../routes.js';
/** @import { Page } from '../routes.js' */
/** @import { Because, Card } from '#api' */
/** @import { Api } from '../api.js' */
/** @import { Named } from '../parts/values.js' */

const LEVELS = {
  required: 'Waits for a person',
  recommended: 'Approves itself unless a person objects',
  notification: 'Goes ahead at once',
};
/** @type {Record<Because, string>} */
const CAUSES = {
  'no-panel': 'No panel covers this kind of case.',
  irreversible: 'It cannot be undone.',
  'critical-impact': 'Its impact is critical.',
  opaque: 'Its effect cannot be inspected.',
  'low-trust': 'The hive has little trust in this agent.',
  'high-trust': 'The agent has earned high trust.',
  'high-tier': 'At this tier, no trust replaces a person.',
  'unconfirmed-belief': 'It rests on a belief that is not confirmed.',
  'check-due': 'It rests on a belief that is due to be checked again.',
  'agent-revoked': 'Its agent has been revoked.',
  delegated: 'It was delegated.',
};

/** @type {Page} */
export async function card({ api, me, left, ...visit }) {
  const id = await wholeId('case', visit.id, left, (id) => api.get('/v1/cases/{id}', { id }));
  const region = () => h('div', { class: 'stack' });
  const [top, above, below, side] = [region(), region(), region(), region()];
  const form = new DecisionForm(me, id, async (decide) => {
    await api.send({ oversee: { decide } });
    await refresh();
  });
  const repair = repairForm(me, id, async (report) => {
    await api.send({ oversee: { repair: report } });
    await refresh();
  });
  // A token carries only the agent role, and cannot sign.
  const canSign = me.roles.some((role) => role !== 'agent');
  const { refresh } = await watch(
    left,
    1500,
    () => load(api, id),
    ({ card, named, delegates }) => {
      patch(top, title(card));
      patch(above, proposal(card), beliefs(card, named), decisions(card));
      form.follow(card, delegates);
      patch(below, ownView(card));
      patch(side, terms(card), receipts(card), repairs(card), refusals(card));
      repair.hidden = !(canSign && card.stage?.startsWith('applied') && !card.forgotten);
    },
  );
  return [top, columns([above, form.element, below], [side, repair])];
}

/** @param {Api} api @param {string} id */
async function load(api, id) {
  const card = await api.get('/v1/cases/{id}', { id });
  const namingOthers = card.beliefs.filter(({ belief }) => {
    const cast = [belief?.verdict?.ballots, belief?.verdict?.first_ballots, belief?.late_ballots].flat();
    return cast.some((ballot) => ballot?.conflicts.length);
  });
  const [offered, explanations] = await Promise.all([
    card.choices.includes('delegate') ? api.get('/v1/cases/{id}/delegates', { id }) : null,
    Promise.all(namingOthers.map(({ id }) => api.get('/v1/beliefs/{id}/explanation', { id }))),
  ]);
  /** @type {Named} */
  const named = Object.assign({}, ...explanations.map(({ named }) => named));
  return { card, named, delegates: offered?.delegates ?? [] };
}

/** @param {Card} card */
function title(card) {
  const summary = [
    stateBadges(card),
    badge(card.tier, `${words(card.tier)} tier`),
    card.properties.reversibility === 'irreversible' && badge('irreversible'),
    ` ${origin(card)}, `,
  ];
  return [
    heading(card.title ?? erased(), [...summary, when(card.opened_at)], ['Review', listAddress('review')]),
    card.overruled && notice('bad', 'This action was carried out, under an approval that no longer stands.'),
    card.decoy && notice('warn', 'This was a decoy, planted to test review. It can never be applied.'),
  ];
}

/** @param {Card} card */
function proposal({ proposal, petition, peer, provenance, context_url }) {
  if (petition) {
    const asker = facts([['From', [petition.actor, ', of ', peer && peerLink(peer)]]]);
    return panel('Request', asker, petition.justification ? verbatim(petition.justification) : absent('Erased'));
  }
  if (!proposal) return null;
  // The ledger refuses other links too, but this page cannot see the ledger.
  const link = context_url &&
    /^https?:\/\//.test(context_url) && { href: context_url, target: '_blank', rel: 'noreferrer' };
  return panel(
    'Proposed change',
    changeInFull(proposal.change),
    facts([
      ['Intent', proposal.intent ? intentOf(proposal.intent) : absent()],
      ['Context', link ? h('a', link, context_url) : absent()],
      ['Model', provenance?.model ?? absent()],
      ['Source', provenance?.excerpt ? quotation(provenance.excerpt) : absent()],
    ]),
  );
}

/** @param {Card} card @param {Named} named */
function beliefs({ beliefs, subject }, named) {
  if (subject === 'petition') return null;
  const entries = beliefs.map(({ id, belief }) => {
    if (!belief) return h('li', {}, hash(id), absent('This belief is outside your scopes'));
    const text = belief.content === null ? erased() : verbatim(belief.content);
    const isInDoubt = subject !== 'action' || belief.status !== 'confirmed';
    const votes = h('div', { class: 'stack close' }, ballots(belief, named));
    return h(
      'li',
      {},
      h('header', {}, beliefLink(belief, text), h('span', { class: 'aside' }, badge(belief.status))),
      h('details', { open: isInDoubt || beliefs.length === 1 }, h('summary', {}, headCount(belief)), votes),
    );
  });
  const list = entries.length > 0 ? h('ul', { class: 'entries' }, entries) : hint('The agent named none.');
  return panel(subject === 'action' ? 'Beliefs that it relies on' : 'The belief', list);
}

/** @param {Card} card */
function ownView({ subject, own_view: { tier, confidence, domain } }) {
  const view = facts([
    ['Tier', tier ? words(tier) : absent()],
    ['Confidence', confidence === null ? absent() : percent(confidence)],
    ['Domain', domain],
  ]);
  return subject === 'action' && panel(['The agent’s own view', 'Last, so that it does not sway you'], view);
}

/** @param {Card} card */
function terms(card) {
  const { properties, self_approves_at, expires_at, queued } = card;
  const reasons = card.because.map((cause) => CAUSES[cause]);
  return panel(
    ['Terms', `Case ${card.number}`],
    h('p', {}, h('strong', {}, `${LEVELS[card.level]}.`), ' ', reasons.join(' ')),
    facts([
      ['Reversibility', properties.reversibility && words(properties.reversibility)],
      ['Verifiability', properties.verifiability && words(properties.verifiability)],
      ['Impact', properties.impact && words(properties.impact)],
      ['Agent', card.agent && actorLink(card.agent)],
      ['Peer', card.peer && peerLink(card.peer)],
      ['Capacity', card.capacity],
      ['Domain', card.domain],
      ['Scope', card.scope],
      ['Delegated to', card.delegated_to],
      ['Opened', date(card.opened_at)],
      ['Approves itself', self_approves_at && when(self_approves_at)],
      ['Expires', queued && expires_at && when(expires_at)],
      ['Usable until', card.usable_until && date(card.usable_until)],
      ['Id', hash(card.id)],
    ]),
  );
}
