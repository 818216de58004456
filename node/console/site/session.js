// Who is signed in.

import { Api, HIVE, isProblem } from './api.js';
import { parse } from './credential.js';
import { discardDrafts } from './drafts.js';
import * as vault from './vault.js';
/** @import { Credential } from './credential.js' */
/** @import { Actor } from '#api' */

/** @typedef {{ api: Api, me: Actor }} Session */

const SESSION_MILLIS = 12 * 3_600_000;
const otherTabs = new BroadcastChannel('session');
otherTabs.onmessage = (/** @type {MessageEvent} */ { data }) => {
  if (data === 'signed out') discardDrafts();
  location.reload();
};

/** Keeps the credential only once the node has accepted it. @param {string} text A key file or a token */
export async function signIn(text) {
  const credential = await parse(text);
  const session = await identify(credential);
  await vault.keep('session', { credential, hive: HIVE }, SESSION_MILLIS);
  otherTabs.postMessage('signed in');
  return session;
}

/** @returns {Promise<Credential | undefined>} */
export async function remembered() {
  const kept = await vault.recall('session');
  // Testnets come and go on the same port.
  return kept?.hive === HIVE ? kept.credential : undefined;
}

/** A credential that the hive no longer accepts is not kept. */
export async function resume() {
  const credential = await remembered();
  try {
    return credential && (await identify(credential));
  } catch (error) {
    if (isProblem(error, 'unauthenticated')) await vault.discard('session');
    throw error;
  }
}

/** @param {Credential} credential @returns {Promise<Session>} */
async function identify(credential) {
  const api = new Api(credential);
  return { api, me: await api.get('/v1/me') };
}

export async function signOut() {
  discardDrafts();
  await vault.discard('session');
  otherTabs.postMessage('signed out');
  location.reload();
}
