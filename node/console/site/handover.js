// The page's half of `credence console`, whose handover.rs explains the exchange.

import { fromHex, toHex, utf8 } from './bytes.js';
import { profileStore } from './storage.js';
import * as vault from './vault.js';

const PURPOSE = 'credence console handover v1';
const PATIENCE_MILLIS = 60_000;
/** The only page that the node lets call anything but itself. */
export const KNOCKING_PAGE = '/sign-in';
const SPENT = 'That sign-in link is spent, expired or damaged. Run `credence console` again.';
const BLOCKED = 'A sign-in link needs this browser to keep the site’s data. Allow that, or choose your key file below.';

/** Leaves for the command's listener, which sends the browser back. @param {URLSearchParams} link */
export async function claim(link) {
  const [port, ticket] = [link.get('port') ?? '', link.get('ticket') ?? ''];
  const isSound = /^\d{1,5}$/.test(port) && /^[0-9a-f]{64}$/.test(ticket);
  if (!isSound || profileStore.read('used ticket') === ticket) throw new Error(SPENT);
  const pair = /** @type {CryptoKeyPair} */ (await crypto.subtle.generateKey('X25519', false, ['deriveBits']));
  await vault.keep('handover', pair.privateKey, PATIENCE_MILLIS);
  if (!vault.isLasting()) throw new Error(BLOCKED);
  // A port that has closed would leave the person on the browser's own error page, so a page on loopback knocks first.
  // Browsers ask for permission before a page from another machine may, so that one knows only the ticket above.
  if (location.protocol === 'http:') {
    if (location.pathname !== KNOCKING_PAGE) return location.replace(`${KNOCKING_PAGE}#/sign-in?${link}`);
    if (!(await isListening(port))) throw new Error(SPENT);
  }
  const key = toHex(await crypto.subtle.exportKey('raw', pair.publicKey));
  profileStore.keep('used ticket', ticket);
  location.replace(`http://127.0.0.1:${port}/?ticket=${ticket}&key=${key}`);
}

/** Goes to the ordinary page, with no link, which it then calls spent. */
export async function abandon() {
  await vault.discard('handover');
  location.replace('/#/sign-in');
}

/** @param {string} port */
function isListening(port) {
  const knock = fetch(`http://127.0.0.1:${port}/`, { mode: 'no-cors', cache: 'no-store' });
  return knock.then(() => true).catch(() => false);
}

/** Returns the credential's text, and destroys the only key that could read it again. @param {URLSearchParams} answer */
export async function open(answer) {
  const own = await vault.recall('handover');
  await vault.discard('handover');
  if (!own) throw new Error(SPENT);
  try {
    const { subtle } = crypto;
    const theirs = await subtle.importKey('raw', fromHex(answer.get('from') ?? ''), 'X25519', false, []);
    const shared = await subtle.deriveBits({ name: 'X25519', public: theirs }, own, 256);
    const secret = await subtle.importKey('raw', shared, 'HKDF', false, ['deriveKey']);
    const derivation = { name: 'HKDF', hash: 'SHA-256', salt: new Uint8Array(), info: utf8(PURPOSE) };
    const key = await subtle.deriveKey(derivation, secret, { name: 'AES-GCM', length: 256 }, false, ['decrypt']);
    const sealed = fromHex(answer.get('sealed') ?? '');
    return new TextDecoder().decode(await subtle.decrypt({ name: 'AES-GCM', iv: new Uint8Array(12) }, key, sealed));
  } catch (cause) {
    throw new Error(SPENT, { cause });
  }
}
