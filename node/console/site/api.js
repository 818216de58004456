// Talks to the node that served the page, as one actor.

import { authorization, envelope } from './credential.js';
/** @import { Command, Delivery, RefusalCode } from '#api' */
/** @import { Answer, Asked, Route } from './api-types.js' */
/** @import { Credential } from './credential.js' */

/** @typedef {RefusalCode | 'unreachable'} Code */

export const HIVE = document.querySelector('meta[name=hive]')?.getAttribute('content') ?? '';
/** Only frees the connection of a request that is lost. The person is warned long before. */
const PATIENCE_MILLIS = 40_000;
/** A working hive orders a command within a second, and changes its primary within a few. */
const ORDERING_SECONDS = 10;
/** @type {Code[]} */
const PASSING = ['unreachable', 'unavailable', 'busy', 'rate-limited'];

export class Problem extends Error {
  /** @param {Code} code @param {string} detail */
  constructor(code, detail) {
    super(detail.charAt(0).toUpperCase() + detail.slice(1) + (/[.?]$/.test(detail) ? '' : '.'));
    this.code = code;
  }
}

/** @param {unknown} error @param {Code[]} codes */
export function isProblem(error, ...codes) {
  return error instanceof Problem && codes.includes(error.code);
}

/** Whether the same request may well succeed later. @param {unknown} error */
export function isPassing(error) {
  return isProblem(error, ...PASSING);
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
   * @template {Route} Path
   * @param {Path} route As the OpenAPI document spells it
   * @param {Asked<Path>} [asked] What the route's path does not name goes in the query
   * @returns {Promise<Answer<Path>>}
   */
  async get(route, asked) {
    const url = address(route, asked ?? {});
    const headers = { authorization: await authorization(this.#credential, HIVE, url.pathname + url.search) };
    return exchange(url, { headers });
  }

  /** Signs a command here, and returns once a certified checkpoint holds it. @param {Command} command */
  async send(command) {
    if ('token' in this.#credential) throw new Problem('forbidden', 'A token cannot sign: sign in with a key.');
    const body = JSON.stringify(await envelope(this.#credential, HIVE, command));
    /** @type {Delivery} */
    const { receipts } = await exchange(`/v1/envelopes?wait=${ORDERING_SECONDS}`, { method: 'POST', body });
    const [receipt] = receipts;
    if (!receipt) throw new Problem('unavailable', 'The hive has not confirmed it yet, and still may. Send it again.');
    if (receipt.result === 'refused') throw new Problem(receipt.code, receipt.detail);
  }
}

/** @param {string} route @param {object} asked */
function address(route, asked) {
  const query = new URLSearchParams();
  let target = route;
  for (const [name, value] of Object.entries(asked)) {
    if (route.includes(`{${name}}`)) target = target.replace(`{${name}}`, encodeURIComponent(value));
    else if (value != null) query.set(name, value);
  }
  return new URL(`${target}${query.size > 0 ? '?' : ''}${query}`, location.origin);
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
