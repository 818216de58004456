// Other hives.

import { isProblem } from '../api.js';
import { count } from '../format.js';
import { command, empty, heading, hint, panel, table } from '../parts/blocks.js';
import { linkState } from '../parts/link.js';
import { Pages, choiceFilter, filteredList } from '../parts/list.js';
import { badge, beliefLink, hash, meter, peerLink, when } from '../parts/values.js';
/** @import { Disagreements, PeerReport } from '#api' */
/** @import { Page } from '../routes.js' */

/** @type {Page} */
export async function federation(visit) {
  const { api, query } = visit;
  const [peerPages, pages] = [new Pages(query, 'peer-page'), new Pages(query)];
  const { uri, peers: known } = await api.get('/v1/federation/peers');
  const names = known.map(({ name }) => /** @type {const} */ ([name, name]));
  const { form, rows } = await filteredList(visit, {
    filters: { peer: choiceFilter('Peer', names) },
    millis: 2000,
    load: ({ peer }) =>
      Promise.all([
        api.get('/v1/federation/peers'),
        api.get('/v1/federation/disagreements', { peer, ...pages.range }).catch(unlessClosed),
      ]),
    render([{ peers }, disagreements], { peer }) {
      if (peers.length === 0) return noPeers();
      const chosen = peers.filter(({ name }) => !peer || name === peer);
      return [
        panel('Peers', list(peerPages.slice(chosen)), peerPages.footer(chosen.length, 'peer')),
        panel('Disagreements', disputes(disagreements, pages, peer)),
      ];
    },
  });
  return [heading('Federation', ['This hive is ', hash(uri)]), known.length > 1 && form, rows];
}

/** @param {unknown} error */
function unlessClosed(error) {
  if (isProblem(error, 'forbidden')) return null;
  throw error;
}

function noPeers() {
  return empty('This hive has no peer. An admin sends another hive an invitation, and adds the one that comes back:', [
    command('credence federation invite > ours.json'),
    command('credence federation add PEER theirs.json'),
  ]);
}

/** @param {PeerReport[]} peers */
function list(peers) {
  const treaties = (/** @type {PeerReport} */ { treaties }) =>
    [...Map.groupBy(treaties, ({ state }) => state)].map(([state, all]) => [
      badge(state, `${all.length} ${state}`),
      ' ',
    ]);
  return table(peers, [
    ['Peer', ({ name }) => peerLink(name)],
    ['Link', linkState],
    ['Trust', ({ trust }) => meter(trust)],
    ['Treaties', (peer) => (peer.treaties.length > 0 ? treaties(peer) : 'None')],
    ['Sent', ({ sent }) => count(sent), 'number'],
    ['Queued', ({ queued }) => count(queued), 'number'],
    ['Received', ({ received }) => count(received), 'number'],
  ]);
}

/** @param {Disagreements | null} found @param {Pages} pages @param {string | undefined} peer */
function disputes(found, pages, peer) {
  if (!found) return hint('These are closed to you: they belong to the scope shared, which an admin can give you.');
  if (found.total === 0) {
    return hint(
      peer
        ? `${peer} disagrees with no verdict of this hive.`
        : 'No peer holds the opposite of one of this hive’s verdicts.',
    );
  }
  const list = table(found.disagreements, [
    ['Belief', ({ belief, content }) => beliefLink({ id: belief, content }), 'wide'],
    ['Peer', ({ peer }) => peerLink(peer)],
    ['Here', ({ ours }) => badge(ours)],
    ['There', ({ theirs }) => badge(theirs)],
    ['Since', ({ since }) => when(since)],
  ]);
  return [list, pages.footer(found.total, 'disagreement')];
}
