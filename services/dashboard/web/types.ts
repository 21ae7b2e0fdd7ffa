// What the pages read of the public API's replies, where the schema lives beside server code.
import type { MerchantSettings } from '../../../shared/merchant-settings.ts';

export interface MerchantView extends MerchantSettings {
  readonly id: string;
  readonly created_at: string;
  readonly public_key: string;
  readonly policy_version: number | null;
  readonly webhook_url: string;
  readonly log_url: string | null;
  readonly graph_url: string | null;
}
