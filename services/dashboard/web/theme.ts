const KEY = 'tributary-theme';
const systemDark = matchMedia('(prefers-color-scheme: dark)');

export const THEME_CHANGED = 'tributary:theme';

const systemTheme = () => (systemDark.matches ? 'dark' : 'light');

function apply(): void {
  document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? systemTheme();
  dispatchEvent(new Event(THEME_CHANGED));
}

/** Switching back to the system's theme follows the system again. */
export function switchTheme(): void {
  const other = document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark';
  if (other === systemTheme()) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, other);
  apply();
}

export function followTheme(): void {
  systemDark.addEventListener('change', apply);
  apply();
}
