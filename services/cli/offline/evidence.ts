import { evidenceFindings, verifyAp2ViEvidenceAsync } from '../../../shared/evidence/index.ts';
import { isObject } from '../../../shared/json.ts';
import { EXIT } from '../exit.ts';
import { readJson, unexpectedShape } from '../input.ts';
import { money } from '../money.ts';
import { green, print, printFields, printFindings, red, show, type OutputOptions } from '../terminal.ts';
import { withGuardedFetch } from './guarded-fetch.ts';

const EXPECTED = 'an evidence bundle with "ap2" or "vi", bare or as {bundle, now_seconds?} with the time a number';

const isBundle = (value: unknown) => isObject(value) && ('ap2' in value || 'vi' in value);

export async function evidence(file: string, options: OutputOptions & { now?: Date }): Promise<void> {
  const value = await readJson(file);
  const { bundle, now_seconds } = isObject(value) && !isBundle(value) ? value : { bundle: value, now_seconds: null };
  const stated = now_seconds == null ? undefined : new Date(typeof now_seconds === 'number' ? now_seconds * 1000 : NaN);
  const now = options.now ?? stated ?? new Date();
  if (!isBundle(bundle) || Number.isNaN(now.getTime())) throw unexpectedShape(file, EXPECTED);

  const nowSeconds = Math.floor(now.getTime() / 1000);
  const result = await withGuardedFetch((fetch) => verifyAp2ViEvidenceAsync(bundle, { nowSeconds, fetch }));
  const findings = evidenceFindings(result);
  if (!result.valid) process.exitCode = EXIT.refused;
  show(options, { ...result, findings }, ({ valid, vi, mandate, transactionAccepted, errors }) => {
    printFindings(findings);
    print();
    printFields({
      'Checked as of': now.toISOString() + (now === stated ? " (the file's own now_seconds)" : ''),
      'Trust roots': "the bundle's own, so compare them with keys you know",
      Mode: vi.mode,
      Constraints: vi.constraints.status,
      Mandate: mandate && money(mandate.amount, mandate.currency),
      'Accepted by a receipt': transactionAccepted ? 'yes' : 'no',
    });
    print();
    print(valid ? green('The evidence is valid.') : red('The evidence is NOT valid.'));
    if (!options.now && errors.some((code) => code.includes('expired'))) print("Give the sale's time with --now.");
  });
}
