// The choice of a person to delegate to.

import { h, patch } from '../dom.js';
import { field, hint, prose } from './blocks.js';
/** @import { Delegate } from '#api' */

export class DelegateField {
  #select = h('select', { required: true });
  #nobody = hint(prose('Nobody else can take this case. An admin adds a reviewer with `credence actor add`.'));
  element = h('fieldset', {}, field('Delegate to', this.#select, this.#nobody));
  defaultValue = '';

  get value() {
    return this.#select.value;
  }

  /** A name that is not on offer chooses nobody. */
  set value(name) {
    this.#select.value = name;
    if (this.#select.selectedIndex < 0) this.#select.value = '';
  }

  /** @param {Delegate[]} delegates */
  offer(delegates) {
    const chosen = this.value;
    const options = delegates.map(({ name, roles }) =>
      h('option', { value: name }, name, !roles.includes('reviewer') && ' (junior)'),
    );
    patch(this.#select, h('option', { value: '' }, 'Choose a person'), options);
    // When the list changes, the option in the chosen place may have become somebody else's.
    if (this.value !== chosen) this.value = chosen;
    this.#nobody.hidden = delegates.length > 0;
  }
}
