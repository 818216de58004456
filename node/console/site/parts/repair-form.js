// Logs time spent on repairing what an action did. It signs no decision.

import { fill, h } from '../dom.js';
import { reason } from '../format.js';
import { field, notice, panel } from './blocks.js';
import { minutesInput, seconds } from './decision-form.js';

/** @param {(repair: object) => Promise<void>} send */
export function repairForm(send) {
  const [minutes, note, submit] = [minutesInput(), h('input', { dir: 'auto' }), h('button', {}, 'Log the repair')];
  minutes.required = true;
  const result = h('div', { role: 'status' });
  const fields = [field('Minutes spent on repair', minutes), field('What was repaired (optional)', note)];
  const form = h('form', { class: 'stack close', autocomplete: 'off' }, fields, submit);
  // It stays the same until the hive has it, so that sending it again counts once.
  let key = crypto.randomUUID();
  form.onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      await send({ key, seconds: seconds(minutes), note: note.value.trim() || undefined });
      key = crypto.randomUUID();
      form.reset();
      fill(result);
    } catch (error) {
      fill(result, notice('bad', reason(error)));
    }
    submit.disabled = false;
  };
  return panel('Log a repair', form, result);
}
