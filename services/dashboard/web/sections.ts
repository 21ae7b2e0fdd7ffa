import type { ComponentType } from 'preact';
import { Merchants } from './pages/merchants.tsx';
import type { IconName } from './ui/icon.tsx';

export interface Section {
  readonly path: string;
  readonly label: string;
  /** Where it stands in the menu, if it does. */
  readonly menu?: { readonly group: string; readonly icon: IconName };
  readonly needs?: 'merchant' | 'operator';
  readonly Page: ComponentType;
  /** The page of one item, at `path/id`. */
  readonly Item?: ComponentType<{ id: string }>;
}

export const SECTIONS: readonly Section[] = [
  { path: '', label: 'Overview', Page: Merchants },
  { path: 'merchants', label: 'Merchants', needs: 'operator', menu: { group: '', icon: 'merchants' }, Page: Merchants },
];
