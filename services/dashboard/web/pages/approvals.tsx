import { api } from '../api.ts';
import { money, plural } from '../format.ts';
import { href, parameter, withQuery } from '../location.ts';
import { FindingList } from '../sale/checks.tsx';
import type { Preflight } from '../types.ts';
import { Field, FormButton } from '../ui/forms.tsx';
import { Empty, Facts, Page, Tabs } from '../ui/layout.tsx';
import { PagedTable } from '../ui/table.tsx';
import { toast } from '../ui/toasts.tsx';
import { Copyable, Status, Time } from '../ui/values.tsx';
import { usePages } from '../use-data.ts';

const priceOf = ({ price }: Preflight) => (price ? money(price.amount, price.currency) : 'No price');

function Decision({ preflight, onDone }: { preflight: Preflight; onDone: () => void }) {
  const { id, name, domain, principal, chain, findings, warnings } = preflight;
  async function approve() {
    const { decision, reason } = await api<Preflight>('POST', `/v1/preflights/${id}/approve`);
    if (decision === 'permit') toast('Approved.');
    else toast(`Denied all the same: ${reason}`, 'bad');
    onDone();
  }
  return (
    <div class="row">
      <FormButton
        label="Deny"
        title="Deny this purchase"
        danger
        onSubmit={({ text }) => api('POST', `/v1/preflights/${id}/deny`, { reason: text('reason') }).then(onDone)}
      >
        <Field label="Reason" name="reason" hint="Optional. The agent is told." />
      </FormButton>
      <FormButton label="Approve" title="Approve this purchase" primary onSubmit={approve}>
        <Facts
          of={{
            Purchase: `${name} at ${domain}`,
            Price: priceOf(preflight),
            Agent: chain.length > 0 && <Copyable label="agent's key" text={chain.at(-1)!.delegate} />,
            'On behalf of': principal && <Copyable label="principal's key" text={principal} />,
            Through: plural(chain.length, 'delegation'),
            Warnings:
              warnings.filter((warning) => findings.every(({ reason }) => reason !== warning)).join(' ') || null,
          }}
        />
        <FindingList findings={findings.filter(({ result }) => result !== 'pass')} />
      </FormButton>
    </div>
  );
}

export function Approvals() {
  const all = parameter('all') !== undefined;
  const pages = usePages<Preflight>(
    withQuery('/v1/preflights', { decision: all ? undefined : 'needs_approval' }),
    3_000,
  );
  return (
    <Page title="Approvals" about="Purchases that an agent may make only once a person agrees.">
      <Tabs
        label="Preflights"
        tabs={[
          { href: href('/approvals'), label: 'Undecided', current: !all },
          { href: href('/approvals', { all: 1 }), label: 'All preflights', current: all },
        ]}
      />
      <div class="card">
        <PagedTable
          pages={pages}
          empty={
            <Empty icon="approvals" title={all ? 'No preflights yet' : 'Nothing is waiting for approval'}>
              Agents ask at <code>POST /v1/preflights</code> before they buy. Those that need a person's word wait here.
            </Empty>
          }
          columns={[
            {
              head: 'Purchase',
              cell: ({ name, domain, reason }) => (
                <>
                  <strong>{name}</strong> at {domain}
                  <small class="muted">{reason}</small>
                </>
              ),
            },
            { head: 'State', cell: ({ state }) => <Status is={state} /> },
            { head: 'Price', kind: 'figure', cell: priceOf },
            { head: 'Asked', kind: 'figure', cell: ({ created_at }) => <Time at={created_at} /> },
            { head: 'Expires', kind: 'figure', cell: ({ expires_at }) => <Time at={expires_at} /> },
            {
              head: 'Actions',
              kind: 'actions',
              cell: (one) => one.state === 'waiting' && <Decision preflight={one} onDone={pages.reload} />,
            },
          ]}
        />
      </div>
    </Page>
  );
}
