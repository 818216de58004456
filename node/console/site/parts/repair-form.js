// Logs time spent on repairing what an action did. It signs no decision.

import { fill, h } from '../dom.js';
import { Draft } from '../drafts.js';
import { reason } from '../format.js';
import { field, notice, panel } from './blocks.js';
import { minutesInput, seconds } from './decision-form.js';
/** @import { Actor, RepairReport } from '#api' */

/** @param {Actor} me @param {string} id The case's @param {(repair: RepairReport) => Promise<void>} send */
export function repairForm(me, id, send) {
  const [minutes, note, submit] = [minutesInput(), h('input', { dir: 'auto' }), h('button', {}, 'Log the repair')];
  minutes.required = true;
  const result = h('div', { role: 'status' });
  const fields = [field('Minutes spent on repair', minutes), field('What was repaired (optional)', note)];
  const form = h('form', { class: 'stack close', autocomplete: 'off' }, fields, submit);
  const draft = new Draft(me.name, `${id} repair`);
  const kept = draft.read();
  minutes.value = kept.minutes ?? '';
  note.value = kept.note ?? '';
  // It stays the same until the hive has it, so that sending it again counts once.
  let key = kept.key ?? crypto.randomUUID();
  form.oninput = () => draft.keep({ key, minutes: minutes.value, note: note.value });
  form.onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      await send({ case: id, key, seconds: seconds(minutes) ?? 0, note: note.value.trim() || undefined });
      key = crypto.randomUUID();
      form.reset();
      draft.discard();
      fill(result);
    } catch (error) {
      fill(result, notice('bad', reason(error)));
    }
    submit.disabled = false;
  };
  return panel('Log a repair', form, result);
}
