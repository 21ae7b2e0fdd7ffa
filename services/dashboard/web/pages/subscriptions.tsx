import type { DeliveryState, DisabledReason, EventType, Subscription } from '../../../../shared/events.ts';
import { api } from '../api.ts';
import { ago, plural, words } from '../format.ts';
import { href, navigate, parameter, withQuery } from '../location.ts';
import type { Delivery } from '../types.ts';
import { Action, Check, Field, FormButton, type Values } from '../ui/forms.tsx';
import { Await, Empty, Notice, Page, Tabs } from '../ui/layout.tsx';
import { OrderLink } from '../ui/names.tsx';
import { Secret } from '../ui/secret.tsx';
import { PagedTable } from '../ui/table.tsx';
import { toast } from '../ui/toasts.tsx';
import { Status, Time } from '../ui/values.tsx';
import { useData, usePages } from '../use-data.ts';
import { deliveryColumns } from './deliveries.tsx';

const EVENT_MEANINGS: Record<EventType, string> = {
  'settlement.created': "a sale's first shares",
  'settlement.updated': 'a refund or a revision',
  'evidence.checked': "a sale's evidence has a result",
  'payout.created': 'a payout run',
  'subscription.disabled': 'an endpoint was switched off',
  'subscription.test': 'a test',
};

const DISABLED_BECAUSE: Record<DisabledReason, string> = {
  gone: 'The endpoint answered 410 Gone',
  failing: 'The endpoint kept failing',
  requested: 'It was disabled on request',
};

const STATES: readonly DeliveryState[] = ['delivered', 'pending', 'retrying', 'failed', 'held'];

const statusOf = ({ enabled, failing_since }: Subscription) =>
  !enabled ? 'disabled' : failing_since ? 'failing' : 'enabled';

const typesOf = ({ event_types }: Subscription) => event_types?.join(', ') ?? 'Every event';

const Fields = ({ of }: { of?: Subscription }) => (
  <>
    <Field label="URL" name="url" type="url" initial={of?.url} placeholder="https://" required />
    <Field label="Description" name="description" initial={of?.description} />
    <fieldset>
      <legend>
        Events <span class="muted">(tick none to get them all)</span>
      </legend>
      {Object.entries(EVENT_MEANINGS).map(([type, meaning]) => (
        <Check
          key={type}
          label={`${type}: ${meaning}`}
          name="types"
          value={type}
          initial={of?.event_types?.includes(type)}
        />
      ))}
    </fieldset>
  </>
);

const fieldsOf = ({ text, all }: Values) => ({
  url: text('url'),
  description: text('description') ?? null,
  event_types: all('types').length > 0 ? all('types') : null,
});

export function Subscriptions() {
  const pages = usePages<Subscription>('/v1/subscriptions', 5_000);
  async function add(values: Values) {
    const { secret } = await api<{ secret: string }>('POST', '/v1/subscriptions', fieldsOf(values));
    pages.reload();
    return <Secret label="signing secret" text={secret} />;
  }
  return (
    <Page
      title="Subscriptions"
      about="Endpoints that are sent events, signed as Standard Webhooks specifies."
      actions={
        <FormButton label="Add a subscription" submit="Add" primary onSubmit={add}>
          <Fields />
        </FormButton>
      }
    >
      <div class="card">
        <PagedTable
          pages={pages}
          empty={
            <Empty icon="subscriptions" title="No subscriptions yet">
              Add your endpoint's URL to be told of each settlement, then send it a test event.
            </Empty>
          }
          columns={[
            {
              head: 'URL',
              cell: ({ id, url, description }) => (
                <>
                  <a href={href(`/subscriptions/${id}`)}>{url}</a>
                  <small class="muted">{description}</small>
                </>
              ),
            },
            { head: 'Events', cell: typesOf },
            { head: 'State', cell: (subscription) => <Status is={statusOf(subscription)} /> },
            { head: 'Added', kind: 'figure', cell: ({ created_at }) => <Time at={created_at} /> },
          ]}
        />
      </div>
    </Page>
  );
}

function Actions({ subscription, reload }: { subscription: Subscription; reload: () => void }) {
  const path = `/v1/subscriptions/${subscription.id}`;
  const { enabled } = subscription;
  async function replay({ text }: Values) {
    const [since, until] = [text('since'), text('until')].map((local) => local && new Date(local).toISOString());
    const { replayed } = await api<{ replayed: number }>('POST', `${path}/replay`, {
      since,
      until,
      only_failed: !!text('only_failed'),
    });
    toast(`${plural(replayed, 'event')} will be sent again.`);
    reload();
  }
  const rotate = async () => (
    <Secret label="signing secret" text={(await api<{ secret: string }>('POST', `${path}/secret`)).secret} />
  );
  return (
    <>
      <FormButton
        label="Edit"
        title="Edit the subscription"
        submit="Save"
        onSubmit={(values) => api('PATCH', path, fieldsOf(values)).then(reload)}
      >
        <Fields of={subscription} />
      </FormButton>
      <FormButton label="Replace the secret" submit="Replace" onSubmit={rotate}>
        <p>Deliveries carry both signatures for 24 hours.</p>
      </FormButton>
      <FormButton
        label="Delete"
        title="Delete the subscription"
        danger
        onSubmit={() => api('DELETE', path).then(() => navigate(href('/subscriptions')))}
      >
        <p>Whatever it has not been sent is dropped. To keep that, disable it instead.</p>
      </FormButton>
      <Action primary={!enabled} run={() => api('PATCH', path, { enabled: !enabled }).then(reload)}>
        {enabled ? 'Disable' : 'Enable'}
      </Action>
      <FormButton label="Replay a range" submit="Replay" onSubmit={replay}>
        <div class="pair">
          <Field label="From" name="since" type="datetime-local" hint="In your own time zone." required />
          <Field label="Until" name="until" type="datetime-local" hint="Now, if left empty." />
        </div>
        <Check label="Only the deliveries that failed" name="only_failed" />
      </FormButton>
      {enabled && (
        <Action primary run={() => api('POST', `${path}/test`).then(reload)} done="A test event is on its way.">
          Send a test event
        </Action>
      )}
    </>
  );
}

export function SubscriptionPage({ id }: { id: string }) {
  const path = `/subscriptions/${encodeURIComponent(id)}`;
  const state = parameter('state');
  const found = useData<Subscription>(`/v1${path}`, 5_000);
  const deliveries = usePages<Delivery>(withQuery(`/v1${path}/deliveries`, { state }), 2_000);
  const reload = () => [found, deliveries].forEach((data) => data.reload());
  const tabs = [undefined, ...STATES].map((one) => ({
    href: href(path, { state: one }),
    label: words(one ?? 'all'),
    current: one === state,
  }));
  return (
    <Await data={found}>
      {(subscription) => (
        <Page
          title={subscription.url}
          back={{ href: href('/subscriptions'), label: 'Subscriptions' }}
          badges={<Status is={statusOf(subscription)} />}
          about={[subscription.description, typesOf(subscription)].filter(Boolean).join(' · ')}
          actions={<Actions subscription={subscription} reload={reload} />}
        >
          {subscription.disabled_reason ? (
            <Notice tone="warn">
              {DISABLED_BECAUSE[subscription.disabled_reason]}. Its events are held, and are sent when you enable it.
            </Notice>
          ) : (
            subscription.failing_since && (
              <Notice tone="warn">
                Deliveries began to fail {ago(subscription.failing_since)}. They are being retried.
              </Notice>
            )
          )}
          <Tabs label="Delivery state" tabs={tabs} />
          <div class="card">
            <PagedTable
              pages={deliveries}
              keyOf={({ event_id }) => event_id}
              empty={
                <Empty icon="subscriptions" title={state ? `No delivery is ${state}` : 'No deliveries yet'}>
                  Send a test event, or replay a range of past ones.
                </Empty>
              }
              columns={[
                {
                  head: 'Event',
                  cell: ({ event_id, event_type }) => (
                    <a class="unbroken" href={href(`/events/${event_id}`)}>
                      {event_type}
                    </a>
                  ),
                },
                { head: 'Order', cell: ({ order_key }) => order_key !== null && <OrderLink order_key={order_key} /> },
                ...deliveryColumns(deliveries.reload),
              ]}
            />
          </div>
        </Page>
      )}
    </Await>
  );
}
