// Small texts that the browser keeps. Where it refuses to, they last until the page is loaded again.

class Store {
  #name;
  /** @type {Map<string, string>} */
  #unsaved = new Map();

  /** @param {'localStorage' | 'sessionStorage'} name */
  constructor(name) {
    this.#name = name;
  }

  /** @param {string} key */
  read(key) {
    return this.#unsaved.get(key) ?? this.#attempt((storage) => storage.getItem(key)) ?? undefined;
  }

  /** @param {string} key @param {string} text */
  keep(key, text) {
    this.#unsaved.set(key, text);
    this.#attempt((storage) => {
      storage.setItem(key, text);
      this.#unsaved.delete(key);
    });
  }

  /** @param {string} key */
  discard(key) {
    this.#unsaved.delete(key);
    this.#attempt((storage) => storage.removeItem(key));
  }

  clear() {
    this.#unsaved.clear();
    this.#attempt((storage) => storage.clear());
  }

  /** Blocked storage throws as soon as it is named. @template T @param {(storage: Storage) => T} use */
  #attempt(use) {
    try {
      return use(window[this.#name]);
    } catch {
      return undefined;
    }
  }
}

export const profileStore = new Store('localStorage');
export const tabStore = new Store('sessionStorage');
