// Parts of a page that keep themselves up to date.

import { h, patch } from './dom.js';
import { date, reason } from './format.js';
import { hint } from './parts/blocks.js';
import { BLINK_MILLIS, SLOW_MILLIS, ifSlow, sleep } from './waiting.js';
import { silence, warn } from './warning.js';
/** @import { Child } from './dom.js' */

/**
 * Loads and draws now, and again while the page is on show. If a load fails or is slow, the last answer stays, and
 * the warning says how old it is.
 * @template T
 * @param {AbortSignal} left Aborted when the person leaves the page
 * @param {number} millis Between one answer and the next request
 * @param {() => Promise<T>} load
 * @param {(data: T) => void} draw
 */
export async function watch(left, millis, load, draw) {
  /** The last answer, unless the question has changed since. @type {T | undefined} */
  let shown = await load();
  let [loadedAt, turns] = [Date.now(), 0];

  async function refresh() {
    const turn = ++turns;
    const isWanted = () => turn === turns && !left.aborted;
    const complain = (/** @type {string} */ why) => {
      if (isWanted()) warn('page', shown === undefined ? why : `This is as of ${date(loadedAt)}. ${why}`);
    };
    try {
      const data = await ifSlow(load(), SLOW_MILLIS, () => complain('This node is slow to answer.'));
      if (!isWanted()) return;
      [shown, loadedAt] = [data, Date.now()];
      draw(data);
      warn('page', '');
    } catch (error) {
      complain(reason(error));
    }
  }

  async function follow() {
    await sleep(millis);
    while (!left.aborted) {
      if (!document.hidden) await refresh();
      await sleep(millis);
    }
  }

  function redraw() {
    if (shown !== undefined) draw(shown);
  }

  /** The question has changed, so neither the last answer nor one that is on its way may be drawn again. */
  function forget() {
    shown = undefined;
    turns++;
  }

  redraw();
  follow();
  silence.addEventListener('change', redraw, { signal: left });
  return { refresh, redraw, forget, hasAnswer: () => shown !== undefined };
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
  const element = h('div', { class: 'stack' });
  const watched = await watch(left, millis, load, (data) => patch(element, render(data)));
  let timer = 0;

  /** Old rows must not pass for the answer to a new question, however long that takes. */
  function forget() {
    if (watched.hasAnswer()) {
      clearTimeout(timer);
      timer = setTimeout(() => watched.hasAnswer() || patch(element, hint('Waiting for the node…')), BLINK_MILLIS);
    }
    watched.forget();
  }

  return { element, refresh: watched.refresh, forget };
}
