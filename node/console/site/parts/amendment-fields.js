// The fields of an amendment. What the person leaves alone is signed exactly as it was.

import { button, h, visible } from '../dom.js';
import { field, hint } from './blocks.js';
/** @import { Amendment, Card } from '#api' */

export class AmendmentFields {
  /** @type {Amendment | undefined} */
  #base;

  change = h('textarea', { class: 'change', rows: 8, spellcheck: 'false', required: true });
  operation = h('input');
  target = h('input');
  // The old intent described another change, so it is copied only on request.
  #keep = button('Keep the intent', () => {
    this.operation.value = visible(this.#base?.intent?.operation ?? '');
    this.target.value = visible(this.#base?.intent?.target ?? '');
    this.target.dispatchEvent(new Event('input', { bubbles: true }));
  });
  element = h(
    'fieldset',
    { class: 'stack close' },
    field('The change to approve instead', this.change),
    h('div', { class: 'pair' }, field('Operation', this.operation), field('Target', this.target)),
    hint('Without an operation and a target, the amended action has no intent. ', this.#keep),
  );

  /** Starts from the amendment that stands, or else the request, until the person edits it. @param {Card} card */
  follow(card) {
    const standing = card.decisions.find(({ number }) => number === card.standing);
    const latest = standing?.amendment ?? card.proposal ?? undefined;
    if (!this.#base || this.change.value === asShown(this.#base.change)) {
      this.#base = latest;
      this.change.defaultValue = asShown(latest?.change ?? '');
      if (this.change.value !== this.change.defaultValue) this.change.value = this.change.defaultValue;
    }
    this.#keep.hidden = !this.#base?.intent;
    this.operation.required = this.target.required = !!(this.operation.value || this.target.value);
  }

  /** After the form is reset. */
  forgetBase() {
    this.#base = undefined;
  }

  read() {
    const [change, intent] = [this.#base?.change ?? '', this.#base?.intent];
    const operation = asMeant(this.operation.value, intent?.operation ?? '');
    const target = asMeant(this.target.value, intent?.target ?? '');
    return { change: asMeant(this.change.value, change), intent: operation ? { operation, target } : undefined };
  }
}

/** A text field holds only bare line feeds, and would not show what is hidden. @param {string} text */
function asShown(text) {
  return visible(text).replaceAll('\r\n', '\n');
}

/**
 * Undoes `asShown`: a line that was not edited is the original's. An edited one is what was typed, with the original's
 * first line end.
 * @param {string} typed
 * @param {string} original
 */
function asMeant(typed, original) {
  const lines = (/** @type {string} */ text) => text.split(/(?<=\n)/);
  const originals = new Map(lines(original).map((line) => [asShown(line), line]));
  const lineEnd = original.match(/\r?\n/)?.[0] ?? '\n';
  return lines(typed)
    .map((line) => originals.get(line) ?? line.replace('\n', lineEnd))
    .join('');
}
