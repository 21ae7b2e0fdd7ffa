import type { Command } from 'commander';
import type { Delivery, EventType, Subscription } from '../../client/types.ts';
import { usageError } from '../exit.ts';
import { listed, moment } from '../options.ts';
import { counted, print, printFields, show } from '../terminal.ts';
import { forMerchant, merchantClient, type RemoteOptions } from './connect.ts';
import { LARGEST_PAGE, limited, shortTime, showList, withLimit, type LimitOptions } from './lists.ts';

interface ReplayOptions extends RemoteOptions {
  readonly event?: string;
  readonly since?: Date;
  readonly until?: Date;
  readonly onlyFailed?: boolean;
}

function stateOf({ enabled, disabled_reason, failing_since }: Subscription): string {
  if (!enabled) return `disabled (${disabled_reason})`;
  return failing_since ? `failing since ${shortTime(failing_since)}` : 'enabled';
}

const typesOf = ({ event_types }: Subscription) => event_types?.join(', ') ?? 'all';

const printSubscription = (subscription: Subscription & { secret?: string }) =>
  printFields({
    Id: subscription.id,
    URL: subscription.url,
    Events: typesOf(subscription),
    State: stateOf(subscription),
    'Secret (shown only now)': subscription.secret,
  });

function replayOf({ event, since, until, onlyFailed }: ReplayOptions) {
  if (event !== undefined && !since && !until && !onlyFailed) return { event_id: event };
  if (event !== undefined || !since) throw usageError('Give either --event, or a range that starts with --since.');
  return { since: since.toISOString(), until: until?.toISOString(), only_failed: onlyFailed };
}

export function subscriptions(command: Command): void {
  const api = async (options: RemoteOptions) => (await merchantClient(options)).subscriptions;
  const onOne = (name: string, description: string) =>
    forMerchant(command.command(name)).description(description).argument('<id>');

  forMerchant(command.command('list', { isDefault: true }))
    .description('list subscriptions')
    .action(async (options: RemoteOptions) =>
      showList(options, await (await api(options)).list({ limit: LARGEST_PAGE }).all(), {
        empty: 'There is no subscription yet. Add one, or try events out with "tributary listen".',
        columns: { Id: ({ id }) => id, State: stateOf, URL: ({ url }) => url, Events: typesOf },
      }),
    );

  forMerchant(command.command('add').alias('create'))
    .description('have events sent to a URL')
    .argument('<endpoint>', 'the URL to send them to')
    .option('--type <types>', 'only these event types, such as settlement.created', listed)
    .action(async (url: string, options: RemoteOptions & { type?: EventType[] }) =>
      show(options, await (await api(options)).create({ url, event_types: options.type }), printSubscription),
    );

  onOne('test', 'send it a test event').action(async (id: string, options: RemoteOptions) =>
    show(options, await (await api(options)).test(id), ({ event_id }) =>
      print(`Queued ${event_id}. See how it went with: tributary subscriptions deliveries ${id}`),
    ),
  );

  withLimit(onOne('deliveries', 'list its deliveries, newest first'))
    .option('--state <state>', 'pending, retrying, held, delivered or failed')
    .action(async (id: string, options: RemoteOptions & LimitOptions & { state?: Delivery['state'] }) => {
      const { deliveries } = await api(options);
      showList(options, await limited(options, (page) => deliveries(id, { ...page, state: options.state })), {
        empty: 'There is no such delivery.',
        columns: {
          Event: ({ event_id }) => event_id,
          Type: ({ event_type }) => event_type,
          Order: ({ order_key }) => order_key,
          State: ({ state }) => state,
          'Last answer': ({ attempts }) => String(attempts.at(-1)?.error ?? attempts.at(-1)?.status ?? ''),
        },
      });
    });

  onOne('replay', 'send one event, or those of a time range, again')
    .option('--event <id>', 'this event')
    .option('--since <time>', 'from this time, such as 2026-05-01T09:00:00Z', moment)
    .option('--until <time>', 'up to this time', moment)
    .option('--only-failed', 'only the deliveries that have failed')
    .action(async (id: string, options: ReplayOptions) => {
      const which = replayOf(options);
      show(options, await (await api(options)).replay(id, which), ({ replayed }) =>
        print(`Queued ${counted(replayed, 'event')} again.`),
      );
    });

  onOne('enable', 'enable it, and send what was held').action(async (id: string, options: RemoteOptions) =>
    show(options, await (await api(options)).update(id, { enabled: true }), printSubscription),
  );

  onOne('disable', 'disable it, and hold its events').action(async (id: string, options: RemoteOptions) =>
    show(options, await (await api(options)).update(id, { enabled: false }), printSubscription),
  );

  onOne('rotate-secret', 'replace its secret; both sign for a day').action(async (id: string, options: RemoteOptions) =>
    show(options, await (await api(options)).rotateSecret(id), ({ secret }) => print(secret)),
  );

  onOne('remove', 'delete it, with whatever it has not been sent').action(
    async (id: string, options: RemoteOptions) => {
      await (await api(options)).remove(id);
      show(options, { id, removed: true }, () => print(`Removed ${id}.`));
    },
  );
}
