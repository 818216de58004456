// The one warning above every page, which says that what it shows may be out of date.

import { h, patch } from './dom.js';
import { notice } from './parts/blocks.js';

/** The gravest comes first, and explains those after it. */
const causes = { silent: '', unready: '', page: '' };

export const warning = h('div', { class: 'warning', role: 'status' });
/** Has a `change` event whenever the node falls silent or answers again. */
export const silence = new EventTarget();

/** @param {keyof typeof causes} cause @param {string} text Empty once the cause has gone */
export function warn(cause, text) {
  const wasSilent = isSilent();
  causes[cause] = text;
  const gravest = Object.values(causes).find(Boolean);
  patch(warning, gravest && notice('warn', gravest));
  if (wasSilent !== isSilent()) silence.dispatchEvent(new Event('change'));
}

export function isSilent() {
  return causes.silent !== '';
}
