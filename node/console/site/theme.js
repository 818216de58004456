// Light or dark: the system's choice, until the person makes their own.

import { profileStore } from './storage.js';

export function applyTheme() {
  document.documentElement.dataset.theme = profileStore.read('theme') ?? '';
}

/** Choosing what the system has goes back to following it. */
export function switchTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const next = (profileStore.read('theme') ?? system) === 'dark' ? 'light' : 'dark';
  if (next === system) profileStore.discard('theme');
  else profileStore.keep('theme', next);
  applyTheme();
}
