// Asks the node how it is, whichever page is open and however seldom that page asks for itself.

import { isProblem } from './api.js';
import { date, reason } from './format.js';
import { SLOW_MILLIS, ifSlow, sleep } from './waiting.js';
import { warn } from './warning.js';
/** @import { Api } from './api.js' */
/** @import { NodeStatus } from '#api' */

/** With `SLOW_MILLIS`, a frozen node is noticed within four seconds. */
const BEAT_MILLIS = 1000;

let answer = Promise.withResolvers();

/** Resolves when the node next answers. */
export const nextAnswer = () => answer.promise;

/** @param {Api} api */
export async function keepListening(api) {
  let heardAt = Date.now();
  const silent = () =>
    `This node is not answering, so the page shows what was so at ${date(heardAt)}. ` +
    'It will catch up by itself. `credence status` shows the other nodes.';
  while (true) {
    await sleep(BEAT_MILLIS);
    if (document.hidden) continue;
    try {
      const status = await ifSlow(api.get('/v1/status'), SLOW_MILLIS, () => warn('silent', silent()));
      heardAt = Date.now();
      warn('unready', unreadiness(status));
      warn('silent', '');
      answer.resolve(undefined);
      answer = Promise.withResolvers();
    } catch (error) {
      const isSilent = isProblem(error, 'unreachable');
      warn('unready', reason(error));
      warn('silent', isSilent ? silent() : '');
    }
  }
}

/** @param {NodeStatus} status */
function unreadiness({ ready, catching_up }) {
  if (catching_up) return 'This node is catching up with the hive, so the page may be out of date.';
  if (ready) return '';
  return 'This node is in touch with too little of the hive, so the page may be out of date. `credence doctor` names the cause.';
}
