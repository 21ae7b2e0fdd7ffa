import type { Attempt, Subscription } from '../../../../shared/events.ts';
import { api, type Page as List } from '../api.ts';
import { dateTime, duration, plural } from '../format.ts';
import { href } from '../location.ts';
import type { Delivery, Event } from '../types.ts';
import { Action } from '../ui/forms.tsx';
import { Await, Card, Empty, Page } from '../ui/layout.tsx';
import { OrderLink } from '../ui/names.tsx';
import { PagedTable, type Column } from '../ui/table.tsx';
import { Badge, Status, Time } from '../ui/values.tsx';
import { useData, usePages } from '../use-data.ts';

const Answer = ({ status, error }: Attempt) => (
  <Badge tone={error === null ? 'good' : 'bad'}>{status ?? 'No answer'}</Badge>
);

function Attempts({ attempts }: Delivery) {
  if (attempts.length === 0) return <span class="muted">None yet</span>;
  return (
    <details>
      <summary>
        {plural(attempts.length, 'attempt')} <Answer {...attempts.at(-1)!} />
      </summary>
      <ol class="checks attempts">
        {attempts.toReversed().map((attempt) => (
          <li key={attempt.at}>
            <Answer {...attempt} />
            <div>
              <small class="muted">
                {dateTime(attempt.at)}, {duration(attempt.duration_ms)}
              </small>
              {attempt.error && <p>{attempt.error}</p>}
              {attempt.excerpt && <code>{attempt.excerpt}</code>}
            </div>
          </li>
        ))}
      </ol>
    </details>
  );
}

export const deliveryColumns = (reload: () => void): Column<Delivery>[] => [
  { head: 'State', cell: ({ state }) => <Status is={state} /> },
  { head: 'Attempts', cell: (delivery) => <Attempts {...delivery} /> },
  { head: 'Last try', kind: 'figure', cell: ({ attempts }) => <Time at={attempts.at(-1)?.at} /> },
  { head: 'Next try', kind: 'figure', cell: ({ next_attempt_at }) => <Time at={next_attempt_at} /> },
  {
    head: 'Actions',
    kind: 'actions',
    cell: ({ subscription_id, event_id }) => (
      <Action
        run={() => api('POST', `/v1/subscriptions/${subscription_id}/replay`, { event_id }).then(reload)}
        done="The event will be sent again."
      >
        Replay
      </Action>
    ),
  },
];

export function EventPage({ id }: { id: string }) {
  const path = `/v1/events/${encodeURIComponent(id)}`;
  const deliveries = usePages<Delivery>(`${path}/deliveries`, 2_000);
  const subscriptions = useData<List<Subscription>>('/v1/subscriptions?limit=1000').value?.data;
  const urlOf = (wanted: string) => subscriptions?.find((one) => one.id === wanted)?.url ?? wanted;
  return (
    <Await data={useData<Event>(path)}>
      {(event) => (
        <Page
          title={event.type}
          about={
            <>
              {event.id} · {dateTime(event.timestamp)}
              {typeof event.data.order_key === 'string' && (
                <>
                  {' '}
                  · <OrderLink order_key={event.data.order_key} />
                </>
              )}
            </>
          }
        >
          <Card title="Deliveries">
            <PagedTable
              pages={deliveries}
              keyOf={({ subscription_id }) => subscription_id}
              empty={
                <Empty
                  icon="subscriptions"
                  title="No deliveries"
                  actions={
                    <a class="button" href={href('/subscriptions')}>
                      Go to subscriptions
                    </a>
                  }
                >
                  No subscription wanted this event, or its deliveries have been pruned. A subscription can replay it.
                </Empty>
              }
              columns={[
                {
                  head: 'Subscription',
                  cell: ({ subscription_id }) => (
                    <a href={href(`/subscriptions/${subscription_id}`)}>{urlOf(subscription_id)}</a>
                  ),
                },
                ...deliveryColumns(deliveries.reload),
              ]}
            />
          </Card>
          <Card title="Payload">
            <div class="body">
              <pre tabIndex={0}>{JSON.stringify(event, null, 2)}</pre>
            </div>
          </Card>
        </Page>
      )}
    </Await>
  );
}
