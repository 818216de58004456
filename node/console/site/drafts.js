// Words that a person has typed and not signed. They last as long as the tab, and go when the person signs out.

import { HIVE } from './api.js';
import { tabStore } from './storage.js';

/** @typedef {Record<string, string>} Fields */

export class Draft {
  #key;

  /** @param {string} actor @param {string} form Which form, of which case */
  constructor(actor, form) {
    this.#key = JSON.stringify(['draft', HIVE, actor, form]);
  }

  /** @returns {Fields} */
  read() {
    return JSON.parse(tabStore.read(this.#key) ?? '{}');
  }

  /** @param {Fields} fields */
  keep(fields) {
    tabStore.keep(this.#key, JSON.stringify(fields));
  }

  discard() {
    tabStore.discard(this.#key);
  }
}

export function discardDrafts() {
  tabStore.clear();
}
