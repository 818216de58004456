// What stands in for a page that cannot be shown.

import { Problem, isPassing, isProblem } from '../api.js';
import { button, h } from '../dom.js';
import { reason } from '../format.js';
import { command, empty, heading, hint } from './blocks.js';
/** @import { Actor } from '#api' */

/**
 * For a page's load to `catch` with. The node's refusal speaks to programs, and this says who may read the page.
 * @param {string} readers
 * @returns {(error: unknown) => never}
 */
export function onlyFor(readers) {
  return (error) => {
    throw isProblem(error, 'forbidden') ? new Problem('forbidden', `This page is for ${readers}.`) : error;
  };
}

/** @param {unknown} error @param {Actor} me */
export function failure(error, me) {
  const home = h('a', { href: '#/' }, 'See what needs attention');
  if (isProblem(error, 'not-found')) return [heading('Not found'), empty(reason(error), home)];
  if (error instanceof URIError || isProblem(error, 'invalid')) {
    return [heading('Not found'), empty('Nothing has this address. Part of it may be mistyped or cut off.', home)];
  }
  if (isProblem(error, 'forbidden')) {
    const remedy = [hint(`You are signed in as ${me.name}. To change that:`), command('credence console --as NAME')];
    return [heading('Closed to you'), empty(reason(error), remedy)];
  }
  const remedy = isPassing(error)
    ? hint('It will load by itself as soon as the node can answer.')
    : button('Try again', () => location.reload());
  return [heading('This page did not load'), empty(reason(error), remedy)];
}
