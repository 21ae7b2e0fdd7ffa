import logo from '../logo.svg';

export const Brand = () => (
  <span class="brand">
    <img src={new URL(logo, import.meta.url).href} alt="" width={26} height={26} />
    Tributary
  </span>
);
