// Talks to the node that served the page, as one actor.

import { authorization, envelope } from './credential.js';
/** @import { Credential } from './credential.js' */
/** @import { Delivery } from './types/hive.js' */

export const HIVE = document.querySelector('meta[name=hive]')?.getAttribute('content') ?? '';
/** Longer than the 30 seconds that a node waits for an envelope to be ordered. */
const PATIENCE_MILLIS = 40_000;

export class Problem extends Error {
  /** @param {string} code The API's, or `unreachable` @param {string} detail */
  constructor(code, detail) {
    super(detail.charAt(0).toUpperCase() + detail.slice(1));
    this.code = code;
  }
}

/**
 * A template tag that keeps each value within its own part of a path or query.
 * @param {TemplateStringsArray} parts
 * @param {(string | number)[]} values
 */
export function path(parts, ...values) {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

export class Api {
  #credential;

  /** @param {Credential} credential */
  constructor(credential) {
    this.#credential = credential;
  }

  /**
   * @template T
   * @param {string} target
   * @returns {Promise<T>}
   */
  async get(target) {
    const url = new URL(target, location.origin);
    const headers = { authorization: await authorization(this.#credential, HIVE, url.pathname + url.search) };
    return exchange(url, { headers });
  }

  /** Signs a command here, and returns once a certified checkpoint holds it. @param {object} command */
  async send(command) {
    if ('token' in this.#credential) throw new Problem('forbidden', 'A token cannot sign: sign in with a key.');
    const body = JSON.stringify(await envelope(this.#credential, HIVE, command));
    /** @type {Delivery} */
    const { receipts } = await exchange('/v1/envelopes', { method: 'POST', body });
    const [receipt] = receipts;
    if (!receipt) throw new Problem('unavailable', 'The hive has not ordered it yet, and still may. Send it again.');
    if (receipt.result === 'refused') throw new Problem(receipt.code, receipt.detail);
  }
}

/** @param {URL | string} url @param {RequestInit} request */
async function exchange(url, request) {
  let response, body;
  try {
    const signal = AbortSignal.timeout(PATIENCE_MILLIS);
    response = await fetch(url, { ...request, cache: 'no-store', redirect: 'error', signal });
    body = await response.json();
  } catch {
    throw new Problem('unreachable', 'This node is not answering. Check it with `credence status`.');
  }
  if (!response.ok) throw new Problem(body.code, body.detail ?? response.statusText);
  return body;
}
