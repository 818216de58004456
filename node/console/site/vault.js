// What the console keeps in the browser. IndexedDB can hold a key that no script is able to export.

/** @import { Credential } from './credential.js' */
/** @typedef {{ session: { credential: Credential, hive: string }, handover: CryptoKey }} Kept */

const STORE = 'secrets';
/** What the browser refused to store. It lasts as long as the page. @type {Map<keyof Kept, any>} */
const unsaved = new Map();

/** Whether all that was kept will outlast a reload. */
export const isLasting = () => unsaved.size === 0;

/**
 * @template {keyof Kept} Name
 * @param {Name} name
 * @param {Kept[Name]} value
 * @param {number} millis For how long
 */
export async function keep(name, value, millis) {
  const kept = { value, expires: Date.now() + millis };
  if ((await transact((store) => store.put(kept, name))) === undefined) unsaved.set(name, kept);
}

/**
 * @template {keyof Kept} Name
 * @param {Name} name
 * @returns {Promise<Kept[Name] | undefined>}
 */
export async function recall(name) {
  const kept = unsaved.get(name) ?? (await transact((store) => store.get(name)));
  if (!kept || kept.expires > Date.now()) return kept?.value;
  await discard(name);
}

/** @param {keyof Kept} name */
export async function discard(name) {
  unsaved.delete(name);
  await transact((store) => store.delete(name));
}

/**
 * @template T
 * @param {(store: IDBObjectStore) => IDBRequest<T>} ask
 * @returns {Promise<T | undefined>} Nothing, if the browser blocks this site's data
 */
function transact(ask) {
  /** @type {Promise<T>} */
  const result = new Promise((resolve, reject) => {
    const opening = indexedDB.open('credence');
    opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
    opening.onerror = reject;
    opening.onsuccess = () => {
      const transaction = opening.result.transaction(STORE, 'readwrite');
      const request = ask(transaction.objectStore(STORE));
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = reject;
      opening.result.close();
    };
  });
  return result.catch(() => undefined);
}
