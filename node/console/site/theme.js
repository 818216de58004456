// Light or dark: the system's choice, until the person makes their own.

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem('theme') ?? '';
}

/** Choosing what the system has goes back to following it. */
export function switchTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const next = (localStorage.getItem('theme') ?? system) === 'dark' ? 'light' : 'dark';
  if (next === system) localStorage.removeItem('theme');
  else localStorage.setItem('theme', next);
  applyTheme();
}
