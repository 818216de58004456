// The controls with which a person decides. Nothing is chosen or written for them.

import { button, fill, h, patch } from '../dom.js';
import { reason, words } from '../format.js';
import { field, hint, notice, panel } from './blocks.js';
/** @import { Actor } from '../types/hive.js' */
/** @import { Card, Choice } from '../types/oversight.js' */

/** @type {Choice[]} */
const CHOICES = ['approve', 'reject', 'amend', 'delegate'];
/** @type {Partial<Record<Choice, string>>} */
const ABOUT_BELIEFS = { approve: 'It is true', reject: 'It is false' };

export class DecisionForm {
  #me;
  #send;
  /** @type {Card | undefined} */
  #card;
  /** The decision that the person has seen and chosen to replace. One that arrives as they type closes the form. */
  #replaces = 0;
  #isSending = false;

  #options = CHOICES.map((choice) => {
    const [radio, text] = [h('input', { type: 'radio', name: 'choice' }), h('span')];
    return { choice, radio, text, label: h('label', { class: choice }, radio, text) };
  });
  #rationale = h('textarea', { rows: 3, dir: 'auto', 'aria-describedby': 'rationale-rule' });
  #rule = h('p', { class: 'hint', id: 'rationale-rule' });
  #change = h('textarea', { class: 'change', rows: 8, spellcheck: 'false', required: true });
  #operation = h('input');
  #target = h('input');
  #to = h('input', { required: true });
  #reviewMinutes = minutesInput();
  #repairMinutes = minutesInput();
  #amending = h(
    'fieldset',
    { class: 'stack close' },
    field('The change to approve instead', this.#change),
    h('div', { class: 'pair' }, field('Operation', this.#operation), field('Target', this.#target)),
  );
  #delegating = h('fieldset', {}, field('Delegate to', this.#to));
  #repair = field('Minutes spent on repair (optional)', this.#repairMinutes);
  #submit = h('button', { class: 'primary' });
  #form = h(
    'form',
    { class: 'stack close', autocomplete: 'off' },
    h(
      'div',
      { class: 'choices', role: 'radiogroup', 'aria-label': 'Choice' },
      this.#options.map(({ label }) => label),
    ),
    this.#amending,
    this.#delegating,
    field('Rationale', this.#rationale, this.#rule),
    h('div', { class: 'pair' }, field('Minutes spent on review (optional)', this.#reviewMinutes), this.#repair),
    this.#submit,
  );
  #standIn = h('div', { class: 'stack close' });
  #result = h('div', { role: 'status', tabindex: -1 });
  element = panel('Your decision', this.#form, this.#result, this.#standIn);

  /** @param {Actor} me @param {(decide: object) => Promise<void>} send */
  constructor(me, send) {
    this.#me = me;
    this.#send = send;
    this.element.classList.add('decision');
    this.#form.oninput = () => this.#draw();
    this.#form.onsubmit = (event) => {
      event.preventDefault();
      this.#sign();
    };
    // Enter in a short field must not sign.
    this.#form.onkeydown = (event) => {
      if (event.key === 'Enter' && event.target instanceof HTMLInputElement) event.preventDefault();
    };
  }

  /** @param {Card} card */
  follow(card) {
    if (!this.#card) {
      this.#change.defaultValue = card.proposal?.change ?? '';
      this.#operation.defaultValue = card.proposal?.intent?.operation ?? '';
      this.#target.defaultValue = card.proposal?.intent?.target ?? '';
    }
    this.#card = card;
    this.#draw();
  }

  get #choice() {
    return this.#options.find(({ radio, label }) => radio.checked && !label.hidden)?.choice;
  }

  #draw() {
    const card = this.#card;
    if (!card) return;
    const isAboutBelief = card.subject !== 'action' && card.subject !== 'petition';
    for (const { choice, text, label } of this.#options) {
      label.hidden = !card.choices.includes(choice);
      patch(text, (isAboutBelief && ABOUT_BELIEFS[choice]) || words(choice));
    }
    const choice = this.#choice;
    this.#amending.hidden = this.#amending.disabled = choice !== 'amend';
    this.#delegating.hidden = this.#delegating.disabled = choice !== 'delegate';
    this.#operation.required = this.#target.required = !!(this.#operation.value || this.#target.value);
    this.#repair.hidden = !card.stage?.startsWith('applied');

    const least = card.rationale_least;
    const lacking = least - [...this.#rationale.value.trim().replace(/\s+/g, ' ')].length;
    const rule = `The ${card.tier} tier needs ${least} characters in your own words: ${lacking} to go.`;
    patch(
      this.#rule,
      lacking > 0 ? rule : `In your own words${least > 0 ? '' : ', if you have any'}. It stays on the record.`,
    );
    this.#submit.disabled = !choice || lacking > 0 || this.#isSending;
    patch(this.#submit, this.#isSending ? 'Waiting for the hive…' : `Sign and ${(!isAboutBelief && choice) || 'send'}`);

    const standing = card.decisions.find(({ number, machine }) => number === card.standing && !machine);
    this.#form.hidden = card.choices.length === 0 || (standing?.number ?? 0) !== this.#replaces;
    const reopen = button('Replace that decision', () => {
      this.#replaces = standing?.number ?? 0;
      fill(this.#result);
      this.#draw();
      this.#options.find(({ label }) => !label.hidden)?.radio.focus();
    });
    const decided = [
      hint(`Decision ${standing?.number}, by ${standing?.by}, stands. A new one would supersede it.`),
      reopen,
    ];
    patch(this.#standIn, this.#form.hidden && (card.choices.length > 0 ? decided : this.#whyNot(card)));
  }

  /** @param {Card} card */
  #whyNot({ queued }) {
    const { name, roles } = this.#me;
    if (!queued) return hint('There is nothing here for you to decide.');
    if (roles.includes('reviewer')) return hint('Another reviewer must decide this case. Nobody reviews their own.');
    if (roles.includes('junior')) return hint('You can decide this case once an admin delegates it to you.');
    return hint(`${name} is not a reviewer. To decide, sign in as one: `, h('code', {}, 'credence console --as NAME'));
  }

  async #sign() {
    const choice = this.#choice;
    const intent = this.#operation.value ? { operation: this.#operation.value, target: this.#target.value } : undefined;
    const decide = {
      case: this.#card?.id,
      choice,
      rationale: this.#rationale.value.trim() || undefined,
      amendment: choice === 'amend' ? { change: this.#change.value, intent } : undefined,
      to: choice === 'delegate' ? this.#to.value.trim() : undefined,
      supersedes: this.#replaces || undefined,
      review_seconds: seconds(this.#reviewMinutes),
      repair_seconds: seconds(this.#repairMinutes),
    };
    this.#isSending = true;
    this.#draw();
    try {
      await this.#send(decide);
      this.#form.reset();
      fill(
        this.#result,
        notice('good', 'Signed, and certified by the hive. ', h('a', { href: '#/review' }, 'Back to the queue')),
      );
    } catch (error) {
      fill(this.#result, notice('bad', reason(error)));
    }
    this.#isSending = false;
    this.#draw();
    this.#result.focus();
  }
}

function minutesInput() {
  return h('input', { type: 'number', min: 0, max: 100_000, step: 'any' });
}

/** @param {HTMLInputElement} minutes */
function seconds({ value, valueAsNumber }) {
  return value ? Math.round(60 * valueAsNumber) : undefined;
}
