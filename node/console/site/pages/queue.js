// The cases that wait for a person, most urgent first; or every case, newest first.

import { path } from '../api.js';
import { h } from '../dom.js';
import { command, empty, field, heading } from '../parts/blocks.js';
import { caseTable } from '../parts/cases.js';
import { Pages, choiceFilter, filteredList, scopeFilter, switchFilter } from '../parts/list.js';
import { TIERS, words } from '../vocabulary.js';
/** @import { Page } from '../routes.js' */

/** @type {Page} */
export async function queue(visit) {
  const { api, me, query } = visit;
  const isQueue = query.get('list') !== 'all';
  const pages = new Pages(query);
  const tiers = TIERS.map((tier) => /** @type {const} */ ([tier, words(tier)]));
  const mine = switchFilter('Delegated to me');
  mine.element.hidden = !isQueue;
  const { form, rows } = await filteredList(visit, {
    filters: { tier: choiceFilter('Tier', tiers), scope: scopeFilter(visit), mine },
    millis: 2000,
    load(chosen) {
      const asked = { tier: TIERS.find((it) => it === chosen.tier), scope: chosen.scope, ...pages.range };
      if (!isQueue) return api.get('/v1/cases', { ...asked, list: 'all' });
      return api.get('/v1/cases', { ...asked, order: 'urgent', delegated_to: chosen.mine && me.name });
    },
    render({ cases, total }, chosen) {
      if (total > 0) return h('div', { class: 'panel' }, caseTable(cases), pages.footer(total, 'case'));
      if (Object.keys(chosen).length > 0) return empty('No case matches. Try fewer filters.');
      return empty(
        'A case appears here when an agent asks to act, or a high-stakes belief is left undecided. To try one:',
        command("credence act drop-table --change 'DROP TABLE invoices;' --wait 0"),
      );
    },
  });
  const tabs = [
    h('a', { href: '#/review', 'aria-current': isQueue && 'true' }, 'Queue'),
    h('a', { href: '#/review?list=all', 'aria-current': !isQueue && 'true' }, 'All cases'),
  ];
  return [
    heading('Review', isQueue ? 'What waits for a person, most urgent first' : 'Every case, newest first'),
    h('nav', { class: 'tabs', 'aria-label': 'Lists' }, tabs),
    h('div', { class: 'tools' }, form, opener()),
    rows,
  ];
}

function opener() {
  const id = h('input', { placeholder: 'Its first digits, then Enter', required: true, spellcheck: 'false' });
  const form = h('form', { autocomplete: 'off' }, field('Open a case by its id', id));
  form.onsubmit = (event) => {
    event.preventDefault();
    location.hash = path`#/review/${id.value.trim()}`;
  };
  return form;
}
