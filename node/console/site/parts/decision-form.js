// The controls with which a person decides. Nothing is chosen or written for them.

import { button, fill, h, patch } from '../dom.js';
import { Draft } from '../drafts.js';
import { reason } from '../format.js';
import { words } from '../vocabulary.js';
import { listAddress } from '../routes.js';
import { AmendmentFields } from './amendment-fields.js';
import { DelegateField } from './delegate-field.js';
import { field, hint, notice, panel } from './blocks.js';
/** @import { Actor, Card, Choice, Decide, Delegate } from '#api' */

/** @type {Choice[]} */
const CHOICES = ['approve', 'reject', 'amend', 'delegate'];
/** @type {Partial<Record<Choice, string>>} */
const ABOUT_BELIEFS = { approve: 'It is true', reject: 'It is false' };
/** What takes no room on the page. The ledger does not count it towards a rationale either. */
const INVISIBLE = /[^\P{Cc}\s]|[\p{Cf}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** @typedef {{ choice: Choice, after: number, written: string }} Attempt */

export class DecisionForm {
  #me;
  #send;
  /** @type {Card | undefined} */
  #card;
  /** The decision that the person has seen and chosen to replace. Until they have, they cannot sign. */
  #replaces = 0;
  #isSending = false;
  #draft;
  /** A decision that was sent and not confirmed, which the hive may still order. @type {Attempt | undefined} */
  #unconfirmed;

  #options = CHOICES.map((choice) => {
    const [radio, text] = [h('input', { type: 'radio', name: 'choice' }), h('span')];
    return { choice, radio, text, label: h('label', { class: choice }, radio, text) };
  });
  #rationale = h('textarea', { rows: 3, dir: 'auto', 'aria-describedby': 'rationale-rule' });
  #rule = h('p', { class: 'hint', id: 'rationale-rule' });
  #amendment = new AmendmentFields();
  #to = new DelegateField();
  #reviewMinutes = minutesInput();
  #written = {
    rationale: this.#rationale,
    change: this.#amendment.change,
    operation: this.#amendment.operation,
    target: this.#amendment.target,
    to: this.#to,
    minutes: this.#reviewMinutes,
  };
  #warning = h('div');
  #understood = h('input', { type: 'checkbox' });
  #tooLate = h(
    'div',
    { class: 'stack close' },
    this.#warning,
    h('label', {}, this.#understood, ' I understand that this does not stop or undo the action'),
  );
  #submit = h('button', { class: 'primary' });
  #form = h(
    'form',
    { class: 'stack close', autocomplete: 'off' },
    h(
      'div',
      { class: 'choices', role: 'radiogroup', 'aria-label': 'Choice' },
      this.#options.map(({ label }) => label),
    ),
    this.#amendment.element,
    this.#to.element,
    field('Rationale', this.#rationale, this.#rule),
    field('Minutes spent on review (optional)', this.#reviewMinutes),
    this.#tooLate,
    this.#submit,
  );
  #standIn = h('div', { class: 'stack close', role: 'status' });
  #result = h('div', { role: 'status', tabindex: -1 });
  element = panel('Your decision', this.#form, this.#result, this.#standIn);

  /** @param {Actor} me @param {string} id The case's @param {(decide: Decide) => Promise<void>} send */
  constructor(me, id, send) {
    this.#draft = new Draft(me.name, id);
    this.#me = me;
    this.#send = send;
    this.element.classList.add('decision');
    this.#form.oninput = () => {
      this.#draft.keep(this.#fields);
      this.#draw();
    };
    this.#form.onsubmit = (event) => {
      event.preventDefault();
      this.#sign();
    };
    // Enter in a short field must not sign.
    this.#form.onkeydown = (event) => {
      if (event.key === 'Enter' && event.target instanceof HTMLInputElement) event.preventDefault();
    };
  }

  /** @param {Card} card @param {Delegate[]} delegates */
  follow(card, delegates) {
    const isFirst = !this.#card;
    this.#card = card;
    this.#to.offer(delegates);
    if (isFirst) this.#restore(card);
    const attempt = this.#unconfirmed;
    const since = attempt ? card.decisions.slice(attempt.after) : [];
    if (since.some(({ by, choice }) => by === this.#me.name && choice === attempt?.choice)) this.#finish(attempt);
    this.#draw();
  }

  /** @param {Card} card */
  #restore(card) {
    this.#amendment.follow(card);
    const kept = this.#draft.read();
    for (const [name, control] of Object.entries(this.#written)) control.value = kept[name] ?? control.value;
    for (const { choice, radio } of this.#options) radio.checked = choice === kept.choice;
  }

  /** What the person has chosen and written. */
  get #fields() {
    const written = Object.entries(this.#written).filter(([, control]) => control.value !== control.defaultValue);
    const chosen = this.#options.filter(({ radio }) => radio.checked).map(({ choice }) => ['choice', choice]);
    return Object.fromEntries([...written.map(([name, control]) => [name, control.value]), ...chosen]);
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
    this.#amendment.follow(card);
    this.#amendment.element.hidden = this.#amendment.element.disabled = choice !== 'amend';
    this.#to.element.hidden = this.#to.element.disabled = choice !== 'delegate';
    const warning = (choice === 'reject' || choice === 'amend') && tooLate(card);
    this.#tooLate.hidden = !warning;
    patch(this.#warning, warning && notice('warn', warning));

    const least = card.rationale_least;
    const lacking = least - visibleLength(this.#rationale.value);
    const rule = `The ${card.tier} tier needs ${least} characters in your own words: ${lacking} to go.`;
    patch(
      this.#rule,
      lacking > 0 ? rule : `In your own words${least > 0 ? '' : ', if you have any'}. It stays on the record.`,
    );
    this.#submit.disabled = !choice || lacking > 0 || this.#isSending || (!!warning && !this.#understood.checked);
    patch(this.#submit, this.#isSending ? 'Waiting for the hive…' : `Sign and ${(!isAboutBelief && choice) || 'send'}`);

    const standing = card.decisions.find(({ number, machine }) => number === card.standing && !machine);
    const isBlocked = card.choices.length === 0 || (standing?.number ?? 0) !== this.#replaces;
    // Hiding a field as it is typed in would turn the next letters into shortcuts.
    const isInUse = Object.keys(this.#fields).length > 0 || this.#form.contains(document.activeElement);
    this.#form.hidden = isBlocked && !isInUse;
    this.#submit.hidden = isBlocked;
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
    const kept =
      isInUse && !this.#isSending && notice('warn', 'This case has moved on. Your words are kept, and not signed.');
    patch(this.#standIn, isBlocked && [kept, card.choices.length > 0 ? decided : this.#whyNot(card)]);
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
    const [card, choice] = [this.#card, this.#choice];
    if (!card || !choice) return;
    const decide = {
      case: card.id,
      choice,
      rationale: this.#rationale.value.trim() || undefined,
      amendment: choice === 'amend' ? this.#amendment.read() : undefined,
      to: choice === 'delegate' ? this.#to.value : undefined,
      supersedes: this.#replaces || undefined,
      review_seconds: seconds(this.#reviewMinutes),
    };
    const attempt = { choice, after: card.decisions.length, written: JSON.stringify(this.#fields) };
    this.#isSending = true;
    this.#draw();
    try {
      await this.#send(decide);
      this.#finish(attempt);
    } catch (error) {
      this.#unconfirmed = attempt;
      fill(this.#result, notice('bad', reason(error)));
    }
    this.#isSending = false;
    this.#result.focus();
    this.#draw();
  }

  /** @param {Attempt | undefined} attempt The one that the hive has taken */
  #finish(attempt) {
    this.#unconfirmed = undefined;
    // What was written after it was sent is not signed, and so stays.
    if (JSON.stringify(this.#fields) === attempt?.written) {
      this.#form.reset();
      this.#amendment.forgetBase();
      this.#draft.discard();
    }
    const overrules = attempt?.choice === 'reject' || attempt?.choice === 'amend';
    const warning = overrules && this.#card && tooLate(this.#card);
    const back = h('a', { href: listAddress('review') }, 'Back to the queue');
    const signed = 'Signed, and certified by the hive. ';
    fill(this.#result, warning ? notice('warn', `${signed}${warning} `, back) : notice('good', signed, back));
  }
}

/** Why a rejection or an amendment may come too late, if it may. @param {Card} card */
function tooLate({ stage, receipts, decisions, subject }) {
  if (subject !== 'action' || stage === 'not-applied') return null;
  if (stage?.startsWith('applied')) return 'This action has already been carried out. A decision does not undo it.';
  const approves = (/** @type {number | null} */ number) =>
    decisions.some((decision) => decision.number === number && decision.choice !== 'reject');
  const isReceived = receipts.some((receipt) => receipt.stage === 'consumer-received' && approves(receipt.decision));
  return isReceived ? 'The agent already has its approval, and may be acting on it. Stop it some other way.' : null;
}

/** @param {string} text */
function visibleLength(text) {
  return [...text.normalize().replace(INVISIBLE, '').trim().replace(/\s+/g, ' ')].length;
}

export function minutesInput() {
  return h('input', { type: 'number', min: 0, max: 100_000, step: 'any' });
}

/** @param {HTMLInputElement} minutes */
export function seconds({ value, valueAsNumber }) {
  return value ? Math.round(60 * valueAsNumber) : undefined;
}
