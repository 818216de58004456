// What surrounds every page: the sections, and who is signed in.

import { HIVE } from './api.js';
import { button, fill, h, svg } from './dom.js';
import { showShortcuts } from './keyboard.js';
import { brand, notice } from './parts/blocks.js';
import { SECTIONS } from './routes.js';
import { signOut } from './session.js';
import { switchTheme } from './theme.js';
import { isLasting } from './vault.js';
import { warning } from './warning.js';
/** @import { Child } from './dom.js' */
/** @import { Section } from './routes.js' */
/** @import { Session } from './session.js' */

const THEME_ICON = 'M10 3a7 7 0 100 14 7 7 0 000-14v14M10 7l4-2.5M10 11l6.5-3.5M10 15l7-4';
const KEYS_ICON = 'M2 5h16v10H2zM5.5 8.5h.1M8.5 8.5h.1M11.5 8.5h.1M14.5 8.5h.1M7 12h6';

const NOT_KEPT = 'This browser blocks the site’s data, so a reload signs you out and loses what you have not signed.';

export class Shell {
  main = h('main', { class: 'stack', tabindex: -1 });
  #page = h('div', { class: 'stack' });
  #links = new Map(SECTIONS.map((it) => [it, h('a', { href: `#/${it.name}` }, icon(it.icon), it.label)]));

  /** @param {Session} session */
  constructor({ me }) {
    const sidebar = h(
      'header',
      { class: 'sidebar' },
      h('div', { class: 'identity' }, brand(), h('code', { title: `The hive ${HIVE}` }, HIVE.slice(0, 12))),
      h('nav', { 'aria-label': 'Sections' }, [...this.#links.values()]),
      h(
        'div',
        { class: 'account' },
        h('p', {}, h('strong', {}, me.name), h('small', {}, me.roles.join(', '))),
        button('Sign out', signOut, { class: 'quiet' }),
        tool('Switch between light and dark', THEME_ICON, switchTheme),
        tool('Shortcuts', KEYS_ICON, showShortcuts),
      ),
    );
    const skip = button('Skip to the page', () => this.main.focus(), { class: 'skip' });
    fill(this.main, warning, !isLasting() && notice('info', NOT_KEPT), this.#page);
    fill(document.body, h('div', { class: 'shell' }, skip, sidebar, this.main));
  }

  /** @param {Child} content */
  fill(content) {
    fill(this.#page, content);
  }

  /** Shows a page that has loaded. `main` then has a `drawn` event. @param {Child} content @param {boolean} takesFocus */
  present(content, takesFocus) {
    this.fill(content);
    this.main.ariaBusy = 'false';
    const title = this.main.querySelector('h1');
    document.title = `${title?.textContent?.slice(0, 60)} · Credence`;
    if (takesFocus) {
      scrollTo(0, 0);
      title?.focus({ preventScroll: true });
    }
    this.main.dispatchEvent(new Event('drawn'));
  }

  /** @param {Section} current */
  mark(current) {
    this.#links.forEach((link, section) => (link.ariaCurrent = section === current ? 'page' : null));
  }
}

/** @param {string} label @param {string} path @param {() => void} act */
function tool(label, path, act) {
  return button(icon(path), act, { class: 'quiet tool', 'aria-label': label, title: label });
}

/** @param {string} path */
function icon(path) {
  return svg('svg', { class: 'icon', viewBox: '0 0 20 20', 'aria-hidden': 'true' }, svg('path', { d: path }));
}
