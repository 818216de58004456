// Other hives.

import { count } from '../format.js';
import { live } from '../live.js';
import { command, empty, heading, hint, panel, table } from '../parts/blocks.js';
import { badge, beliefLink, hash, meter, peerLink, when } from '../parts/values.js';
/** @import { Page } from '../routes.js' */
/** @import { Disagreement, Peer } from '../types/federation.js' */

/** @type {Page} */
export async function federation({ api, left }) {
  /** @type {() => Promise<[{ uri: string, peers: Peer[] }, { disagreements: Disagreement[] }]>} */
  const load = () => Promise.all([api.get('/v1/federation/peers'), api.get('/v1/federation/disagreements')]);
  const page = await live(left, 3000, load, ([{ uri, peers }, { disagreements }]) => [
    heading('Federation', ['This hive is ', hash(uri)]),
    peers.length === 0
      ? empty('This hive has no peer. An admin sends another hive an invitation, and adds the one that comes back:', [
          command('credence federation invite > ours.json'),
          command('credence federation add PEER theirs.json'),
        ])
      : [panel('Peers', list(peers)), panel('Disagreements', disputes(disagreements))],
  ]);
  return page.element;
}

/** How this node finds the link to a peer. @param {Peer} peer */
export function linkState({ forked, removed, link }) {
  if (forked || removed) return badge(forked ? 'forked' : 'removed');
  return link?.error ? badge('unreachable') : badge('active', 'Linked');
}

/** @param {Peer[]} peers */
function list(peers) {
  const treaties = (/** @type {Peer} */ { treaties }) =>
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

/** @param {Disagreement[]} disagreements */
function disputes(disagreements) {
  if (disagreements.length === 0) return hint('No peer holds the opposite of one of this hive’s verdicts.');
  return table(disagreements, [
    ['Belief', ({ belief }) => beliefLink(belief)],
    ['Peer', ({ peer }) => peerLink(peer)],
    ['Here', ({ ours }) => badge(ours)],
    ['There', ({ theirs }) => badge(theirs)],
    ['Since', ({ since }) => when(since)],
  ]);
}
