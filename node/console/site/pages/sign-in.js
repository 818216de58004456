// Getting a credential: the one that the browser kept, one from `credence console`, or a file.

import { isPassing } from '../api.js';
import { fill, h } from '../dom.js';
import { reason } from '../format.js';
import * as handover from '../handover.js';
import { brand, command, field, hint, notice } from '../parts/blocks.js';
import * as session from '../session.js';
import { sleep } from '../waiting.js';
/** @import { Session } from '../session.js' */

const FILE_BYTES = 4096;
const RETRY_MILLIS = 1000;

/** @returns {Promise<Session>} */
export async function signIn() {
  if (location.pathname === handover.KNOCKING_PAGE) return knock();
  try {
    if (!isSecureContext) throw new Error('A browser signs only over HTTPS or on localhost. Open this node that way.');
    return (await unasked()) ?? (await ask());
  } catch (error) {
    return ask(error);
  }
}

/** @returns {Promise<Session | undefined>} */
async function unasked() {
  if (!location.hash.startsWith('#/sign-in')) return resume();
  const link = readLink();
  if (link.has('sealed')) return session.signIn(await handover.open(link));
  await handover.claim(link);
  return leaving();
}

/** That page has a looser policy, so it never goes on to hold a key. */
async function knock() {
  await handover.claim(readLink()).catch(() => handover.abandon());
  return leaving();
}

function readLink() {
  const link = new URLSearchParams(location.hash.split('?')[1]);
  history.replaceState(null, '', '#/');
  return link;
}

/** The browser is on its way to another page. @returns {Promise<never>} */
function leaving() {
  return new Promise(() => {});
}

/** An outage is no reason to ask for the key again. */
async function resume() {
  while (true) {
    try {
      return await session.resume();
    } catch (error) {
      if (!isPassing(error)) throw error;
      const why = [notice('warn', reason(error)), hint('The console will open by itself as soon as it can.')];
      fill(document.body, h('main', { class: 'sign-in stack' }, brand(), h('h1', {}, 'Waiting for the node'), why));
      await sleep(RETRY_MILLIS);
    }
  }
}

/** @param {unknown} [error] @returns {Promise<Session>} */
function ask(error) {
  const file = h('input', { type: 'file', disabled: !isSecureContext });
  const alert = h('div', { role: 'alert' }, error !== undefined && complaint(error));
  const page = h(
    'main',
    { class: 'sign-in stack' },
    brand(),
    h('h1', {}, 'Sign in to this hive'),
    alert,
    h('p', {}, 'Run this where your hive’s folder is. It opens the console, signed in.'),
    command('credence console'),
    field(
      'Or choose your key file',
      file,
      hint('A testnet has one at ', h('code', {}, '.credence/actors/reviewer.key')),
    ),
    hint('Your key stays in this browser and signs here, for 12 hours or until you sign out. No node receives it.'),
  );
  fill(document.body, page);
  document.title = 'Sign in · Credence';
  // A link pasted into this tab changes only the fragment.
  onhashchange = () => location.reload();
  return new Promise((resolve) => {
    file.onchange = async () => {
      try {
        resolve(await session.signIn((await file.files?.[0]?.slice(0, FILE_BYTES).text()) ?? ''));
        onhashchange = null;
      } catch (error) {
        file.value = '';
        fill(alert, complaint(error));
      }
    };
  });
}

/** @param {unknown} error */
function complaint(error) {
  const isTooOld = error instanceof DOMException && error.name === 'NotSupportedError';
  return notice('bad', isTooOld ? 'This browser cannot sign with Ed25519. Update it.' : reason(error));
}
