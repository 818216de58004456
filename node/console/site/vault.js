// What the console keeps in the browser. IndexedDB can hold a key that no script is able to export.

/** @import { Credential } from './credential.js' */
/** @typedef {{ session: { credential: Credential, hive: string }, handover: CryptoKey }} Kept */

const STORE = 'secrets';

/**
 * @template {keyof Kept} Name
 * @param {Name} name
 * @param {Kept[Name]} value
 * @param {number} millis For how long
 */
export async function keep(name, value, millis) {
  await transact((store) => store.put({ value, expires: Date.now() + millis }, name));
}

/**
 * @template {keyof Kept} Name
 * @param {Name} name
 * @returns {Promise<Kept[Name] | undefined>}
 */
export async function recall(name) {
  const kept = await transact((store) => store.get(name));
  if (!kept || kept.expires > Date.now()) return kept?.value;
  await discard(name);
}

/** @param {keyof Kept} name */
export async function discard(name) {
  await transact((store) => store.delete(name));
}

/**
 * @template T
 * @param {(store: IDBObjectStore) => IDBRequest<T>} ask
 * @returns {Promise<T>}
 */
function transact(ask) {
  return new Promise((resolve, reject) => {
    const fail = () => reject(new Error('This browser will not store a key: allow this site to keep data.'));
    const opening = indexedDB.open('credence');
    opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
    opening.onerror = fail;
    opening.onsuccess = () => {
      const transaction = opening.result.transaction(STORE, 'readwrite');
      const request = ask(transaction.objectStore(STORE));
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = fail;
      opening.result.close();
    };
  });
}
