// The two joiners stay: emoji and Persian are spelt with them, and they move nothing.
export const UNSAFE_IN_TERMINAL = /(?!\u200C|\u200D)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** A stranger's text must not move the cursor, start a line or reorder one. */
export const forTerminal = (text: string): string => text.replace(UNSAFE_IN_TERMINAL, '\uFFFD');
