// How this node finds its link to a peer hive.

import { h } from '../dom.js';
import { date } from '../format.js';
import { isSilent } from '../warning.js';
import { hint, notice } from './blocks.js';
import { badge } from './values.js';
/** @import { PeerReport } from '#api' */

/** @param {PeerReport} peer */
export function linkState({ forked, removed, link }) {
  if (forked || removed) return badge(forked ? 'forked' : 'removed');
  if (isSilent()) return badge('unknown');
  if (!link) return badge('unknown', 'Not tried yet');
  return badge(link.state === 'linked' && link.error ? 'stuck' : link.state);
}

/** @param {PeerReport} peer */
export function linkTrouble({ link }) {
  if (!link?.error) return null;
  const last = link.reached_at ? ` It last did at ${date(link.reached_at)}.` : '';
  const findings = {
    linked: 'It answers, but does not take what this hive sends. Ask its operators to run `credence doctor`.',
    down: `None of its nodes answers.${last} This node keeps trying, and keeps what waits to be sent.`,
    'never-reached':
      'None of its nodes has answered yet. Check that they run, and that their addresses are open to this node.',
  };
  return [
    notice('warn', findings[link.state]),
    h('details', {}, h('summary', {}, `What the last call, to its ${link.node}, gave`), hint(link.error)),
  ];
}
