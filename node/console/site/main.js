// Signs in, and then shows the page that the address names.

import { isPassing } from './api.js';
import { keepListening, nextAnswer } from './heartbeat.js';
import { listenForKeys } from './keyboard.js';
import { signIn } from './pages/sign-in.js';
import { hint } from './parts/blocks.js';
import { failure } from './parts/failure.js';
import { MissingPage, find, load } from './routes.js';
import { remembered } from './session.js';
import { Shell } from './shell.js';
import { applyTheme } from './theme.js';
import { BLINK_MILLIS, ifSlow } from './waiting.js';
import { warn } from './warning.js';
/** @import { Child } from './dom.js' */

applyTheme();
const session = await signIn();
const shell = new Shell(session);
let visit = new AbortController();
listenForKeys(shell.main);
keepListening(session.api);
addEventListener('hashchange', () => show(true));
// A tab that stays open must not outlast the session.
setInterval(async () => (await remembered()) ?? location.reload(), 60_000);
await show(false);

/** @param {boolean} takesFocus */
async function show(takesFocus) {
  if (location.hash.startsWith('#/sign-in')) return location.reload();
  visit.abort();
  visit = new AbortController();
  const left = visit.signal;
  shell.main.ariaBusy = 'true';
  warn('page', '');
  /** @type {Child} */
  let content;
  try {
    content = await ifSlow(build(left), BLINK_MILLIS, () => left.aborted || shell.fill(hint('Waiting for the node…')));
  } catch (error) {
    content = failure(error, session.me);
    if (isPassing(error)) recover(error, left);
  }
  if (!left.aborted) shell.present(content, takesFocus);
}

/** @param {AbortSignal} left */
async function build(left) {
  const { section, page, id, query } = find(location.hash);
  shell.mark(section);
  return (await load(page))({ ...session, id, query, left });
}

/** Tries the page again once the node answers. @param {unknown} error @param {AbortSignal} left */
async function recover(error, left) {
  await nextAnswer();
  if (left.aborted) return;
  // A browser never fetches a module again that it once failed to, and an upgraded node has other files.
  if (error instanceof MissingPage) location.reload();
  else show(false);
}
