// Signs in, and then shows the page that the address names.

import { Problem } from './api.js';
import { button, fill, h } from './dom.js';
import { reason } from './format.js';
import { listenForKeys } from './keyboard.js';
import { signIn } from './pages/sign-in.js';
import { empty, heading } from './parts/blocks.js';
import { find, load } from './routes.js';
import { remembered } from './session.js';
import { Shell } from './shell.js';
import { applyTheme } from './theme.js';
/** @import { Child } from './dom.js' */

applyTheme();
const session = await signIn();
const shell = new Shell(session);
let visit = new AbortController();
listenForKeys();
addEventListener('hashchange', () => show(true));
// A tab that stays open must not outlast the session.
setInterval(async () => (await remembered()) ?? location.reload(), 60_000);
await show(false);

/** @param {boolean} takesFocus */
async function show(takesFocus) {
  if (location.hash.startsWith('#/sign-in')) return location.reload();
  visit.abort();
  visit = new AbortController();
  const { main } = shell;
  const left = visit.signal;
  main.ariaBusy = 'true';
  /** @type {Child} */
  let content;
  try {
    const { section, page, id, query } = find(location.hash);
    shell.mark(section);
    content = await (await load(page))({ ...session, id, query, left });
  } catch (error) {
    content = failure(error);
  }
  if (left.aborted) return;
  fill(main, content);
  main.ariaBusy = 'false';
  const title = main.querySelector('h1');
  document.title = `${title?.textContent.slice(0, 60)} · Credence`;
  if (!takesFocus) return;
  scrollTo(0, 0);
  title?.focus({ preventScroll: true });
}

/** @param {unknown} error */
function failure(error) {
  if (error instanceof URIError || (error instanceof Problem && error.code === 'not-found')) {
    return [heading('Not found'), empty(reason(error), h('a', { href: '#/' }, 'Go to the hive'))];
  }
  return [
    heading('This page did not load'),
    empty(
      reason(error),
      button('Try again', () => location.reload()),
    ),
  ];
}
