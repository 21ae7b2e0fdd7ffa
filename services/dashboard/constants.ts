// Shared with the browser.

/** Counting stops past this, so that a page costs the same however much is stored. */
export const MAX_COUNT = 1_000;

/** ISO 4217 reserves this code for testing. No bank or rail accepts it. */
export const TEST_CURRENCY = 'XTS';
