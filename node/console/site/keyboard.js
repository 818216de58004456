// Shortcuts. They only move about: none of them signs anything.

import { h, button } from './dom.js';
import { facts } from './parts/blocks.js';
import { SECTIONS } from './routes.js';

/** @type {Record<string, [what: string, act: () => void]>} */
const KEYS = {
  '/': ['Search', search],
  j: ['Next row', () => step(1)],
  k: ['Previous row', () => step(-1)],
  '?': ['These shortcuts', showShortcuts],
};

/** What is typed after `/` while the page with the search is still loading. @type {string | undefined} */
let typedAhead;

/** @param {HTMLElement} main */
export function listenForKeys(main) {
  let last = '';
  main.addEventListener('drawn', finishSearch);
  addEventListener('keydown', (event) => {
    const isTyping = event.target instanceof Element && event.target.closest('input, textarea, select, dialog');
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    if (typedAhead !== undefined && event.key.length === 1) {
      typedAhead += event.key;
      return event.preventDefault();
    }
    const section = last === 'g' && SECTIONS.find(({ key }) => key === event.key);
    const act = section ? () => (location.hash = `#/${section.name}`) : KEYS[event.key]?.[1];
    last = event.key;
    if (!act) return;
    event.preventDefault();
    act();
  });
}

export function showShortcuts() {
  const rows = [
    ...SECTIONS.map(({ key, label }) => /** @type {const} */ ([label, [h('kbd', {}, 'g'), ' ', h('kbd', {}, key)]])),
    ...Object.entries(KEYS).map(([key, [what]]) => /** @type {const} */ ([what, h('kbd', {}, key)])),
  ];
  const close = button('Close', () => dialog.close());
  const dialog = h(
    'dialog',
    { class: 'stack', 'aria-label': 'Shortcuts' },
    h('h2', {}, 'Shortcuts'),
    facts(rows),
    close,
  );
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
}

function searchField() {
  const field = document.querySelector('main[aria-busy=false] input[type=search]');
  return field instanceof HTMLInputElement ? field : undefined;
}

function search() {
  const field = searchField();
  if (field) return field.select();
  typedAhead = '';
  if (location.hash.split('?')[0] !== '#/beliefs') location.hash = '#/beliefs';
}

function finishSearch() {
  const [field, typed] = [searchField(), typedAhead];
  typedAhead = undefined;
  if (!field || typed === undefined) return;
  field.focus();
  if (!typed) return;
  field.value = typed;
  field.dispatchEvent(new Event('input', { bubbles: true }));
}

/** @param {number} by */
function step(by) {
  const rows = [...document.querySelectorAll('main tbody th a')].filter((row) => row instanceof HTMLElement);
  const place = rows.findIndex((row) => row === document.activeElement);
  rows[place < 0 ? 0 : place + by]?.focus();
}
