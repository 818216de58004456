// Waiting, and noticing that a wait is long.

/** A working node answers a read in milliseconds, and a busy one within a second or two. */
export const SLOW_MILLIS = 3000;
/** For this long, what a person asked to leave may stay on show. Replacing it sooner would only flicker. */
export const BLINK_MILLIS = 500;

/** @param {number} millis */
export const sleep = (millis) => new Promise((resolve) => setTimeout(resolve, millis));

/**
 * Gives what `work` gives, and meanwhile calls `say` if that takes longer than `millis`.
 * @template T
 * @param {Promise<T>} work
 * @param {number} millis
 * @param {() => void} say
 */
export function ifSlow(work, millis, say) {
  const timer = setTimeout(say, millis);
  return work.finally(() => clearTimeout(timer));
}
