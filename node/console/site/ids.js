// Finding a belief or a case by its id, or by the start of one.

import { Problem, isProblem } from './api.js';

/** @typedef {'belief' | 'case'} Kind */

/** A node takes no fewer than four digits. @param {string} text */
export const looksLikeId = (text) => /^[0-9a-f]{4,64}$/i.test(text);

/** @param {Kind} kind @param {string} start */
export const several = (kind, start) => `The ids of several ${kind}s start with ${start}. Give more digits.`;

/**
 * The whole id, which also takes the place of its start in the address.
 * @param {Kind} kind
 * @param {string} id
 * @param {AbortSignal} left
 * @param {(id: string) => Promise<{ id: string }>} read
 */
export async function wholeId(kind, id, left, read) {
  if (/^[0-9a-f]{64}$/.test(id)) return id;
  if (!looksLikeId(id)) throw new Problem('not-found', `The id of a ${kind} is 4 to 64 of the digits 0–9 and a–f.`);
  const found = await read(id.toLowerCase()).catch((error) => {
    // Its form is sound, so it can only be refused for naming too much.
    throw isProblem(error, 'invalid') ? new Problem('not-found', several(kind, id)) : error;
  });
  if (!left.aborted) history.replaceState(null, '', location.hash.replace(`/${id}`, `/${found.id}`));
  return found.id;
}
