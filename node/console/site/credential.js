// A person's key or an agent's token, and the signatures that docs/formats.md describes.

import { fromHex, toBase64, toHex, utf8 } from './bytes.js';
/** @import { Command } from '#api' */

/** @typedef {{ key: CryptoKey, publicKey: string }} Key */
/** @typedef {Key | { token: string }} Credential */

/** What comes before an Ed25519 seed in PKCS #8. */
const PKCS8_PREFIX = '302e020100300506032b657004220420';
const READ_TYPE = 'application/vnd.credence.read.v1';
const COMMANDS_TYPE = 'application/vnd.credence.commands.v1+json';
/** Half of what nodes allow a read, so that the clocks may differ either way. */
const LIFETIME_MILLIS = 150_000;

/**
 * Reads a key file or a token file. The key that it returns can sign, and cannot be exported.
 * @param {string} text
 * @returns {Promise<Credential>}
 */
export async function parse(text) {
  if (/^credence_[!-~]+$/.test(text.trim())) return { token: text.trim() };
  // Not JSON.parse, whose errors quote the text.
  const [seed, publicKey] = ['seed', 'public_key'].map((name) => text.match(`"${name}":\\s*"([0-9a-f]{64})"`)?.[1]);
  if (!seed || !publicKey) throw new Error('That is not a Credence key or token. Choose a .key or .token file.');
  const key = await crypto.subtle.importKey('pkcs8', fromHex(PKCS8_PREFIX + seed), 'Ed25519', false, ['sign']);
  return { key, publicKey };
}

/** @param {Credential} credential @param {string} hive @param {string} target The path and query, as they are sent */
export async function authorization(credential, hive, target) {
  if ('token' in credential) return `Bearer ${credential.token}`;
  const expires = Date.now() + LIFETIME_MILLIS;
  const signature = await sign(credential, READ_TYPE, `${hive}\n${expires}\n${target}`);
  return `Credence ${credential.publicKey}.${expires}.${toHex(signature)}`;
}

/** @param {Key} signer @param {string} hive @param {Command} command */
export async function envelope(signer, hive, command) {
  const expires = new Date(Date.now() + LIFETIME_MILLIS).toISOString();
  const [nonce] = crypto.getRandomValues(new Uint32Array(1));
  const payload = JSON.stringify({ hive, expires, nonce, commands: [command] });
  const sig = toBase64(new Uint8Array(await sign(signer, COMMANDS_TYPE, payload)));
  const signatures = [{ keyid: signer.publicKey, sig }];
  return { payloadType: COMMANDS_TYPE, payload: toBase64(utf8(payload)), signatures };
}

/** @param {Key} signer @param {string} type @param {string} payload */
function sign({ key }, type, payload) {
  return crypto.subtle.sign('Ed25519', key, utf8(`DSSEv1 ${type.length} ${type} ${utf8(payload).length} ${payload}`));
}
