// The page's half of `credence console`, whose handover.rs explains the exchange.

import { fromHex, toHex, utf8 } from './bytes.js';
import * as vault from './vault.js';

const PURPOSE = 'credence console handover v1';
const PATIENCE_MILLIS = 60_000;
const SPENT = 'That sign-in link is spent or damaged. Run `credence console` again.';

/** Leaves for the command's listener, which sends the browser back. @param {URLSearchParams} link */
export async function claim(link) {
  const [port, ticket] = [link.get('port') ?? '', link.get('ticket') ?? ''];
  if (!/^\d{1,5}$/.test(port) || !/^[0-9a-f]{64}$/.test(ticket)) throw new Error(SPENT);
  const pair = /** @type {CryptoKeyPair} */ (await crypto.subtle.generateKey('X25519', false, ['deriveBits']));
  await vault.keep('handover', pair.privateKey, PATIENCE_MILLIS);
  const key = toHex(await crypto.subtle.exportKey('raw', pair.publicKey));
  location.replace(`http://127.0.0.1:${port}/?ticket=${ticket}&key=${key}`);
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
