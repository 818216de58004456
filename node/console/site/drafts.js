// Words that a person has typed and not signed. They last as long as the tab, and go when the person signs out.

import { HIVE } from './api.js';

/** @typedef {Record<string, string>} Fields */

export class Draft {
  #key;

  /** @param {string} actor @param {string} id */
  constructor(actor, id) {
    this.#key = JSON.stringify(['draft', HIVE, actor, id]);
  }

  /** @returns {Fields} */
  read() {
    return JSON.parse(sessionStorage.getItem(this.#key) ?? '{}');
  }

  /** @param {Fields} fields */
  keep(fields) {
    sessionStorage.setItem(this.#key, JSON.stringify(fields));
  }

  discard() {
    sessionStorage.removeItem(this.#key);
  }
}

export function discardDrafts() {
  sessionStorage.clear();
}
