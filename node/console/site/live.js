// Parts of a page that keep themselves up to date.

import { fill, h, patch } from './dom.js';
import { date, reason } from './format.js';
import { notice } from './parts/blocks.js';
/** @import { Child } from './dom.js' */

/**
 * Loads and draws now, and again while the page is on show. If the node stops answering, the last answer stays and
 * `warning` says how old it is.
 * @template T
 * @param {AbortSignal} left Aborted when the person leaves the page
 * @param {number} millis Between one answer and the next request
 * @param {() => Promise<T>} load
 * @param {(data: T) => void} draw
 */
export async function watch(left, millis, load, draw) {
  let [shown, loadedAt, turns] = [await load(), Date.now(), 0];
  const warning = h('div', { class: 'warning', role: 'status' });

  async function refresh() {
    const turn = ++turns;
    try {
      const data = await load();
      if (turn !== turns || left.aborted) return;
      [shown, loadedAt] = [data, Date.now()];
      draw(data);
      fill(warning);
    } catch (error) {
      if (turn === turns) patch(warning, notice('warn', `This is as of ${date(loadedAt)}. ${reason(error)}`));
    }
  }

  async function follow() {
    if (left.aborted) return;
    if (!document.hidden) await refresh();
    setTimeout(follow, millis);
  }

  draw(shown);
  setTimeout(follow, millis);
  return { warning, refresh, redraw: () => draw(shown) };
}

/**
 * The same, for one part that holds no form.
 * @template T
 * @param {AbortSignal} left
 * @param {number} millis
 * @param {() => Promise<T>} load
 * @param {(data: T) => Child} render
 */
export async function live(left, millis, load, render) {
  const body = h('div', { class: 'stack' });
  const { warning, ...controls } = await watch(left, millis, load, (data) => patch(body, render(data)));
  return { element: h('div', { class: 'stack' }, warning, body), ...controls };
}
