import { useState } from 'preact/hooks';
import { money, number, percent, plural, words } from '../format.ts';
import { Swatch } from '../ui/chart.tsx';
import { Dialog } from '../ui/forms.tsx';
import { Card, Facts } from '../ui/layout.tsx';
import { Table } from '../ui/table.tsx';
import { Badge, Copyable } from '../ui/values.tsx';
import { UNSIGNED, type Explanation, type Node, type Party } from './parties.ts';

type Arithmetic = NonNullable<Node['arithmetic']>;

const FIRST_ROWS = 10;

const figure = (value: number) => String(Number(value.toPrecision(4)));

const sumOf = (nodes: readonly Node[], field: 'raw_score' | 'share' | 'share_before_constraints') =>
  nodes.reduce((sum, { arithmetic }) => sum + (arithmetic?.[field] ?? 0), 0);

export function scoreOf({ revoked, base_weight, modifiers, raw_score }: Arithmetic): string {
  if (revoked) return 'Its key was revoked: score 0';
  const factors = modifiers.map(({ type, factor }) => ` × ${figure(factor)} ${type.replaceAll('_', ' ')}`).join('');
  return `Weight ${figure(base_weight)}${factors} = score ${figure(raw_score)}`;
}

/** From a creator's scores to its share, naming only the steps that changed anything. */
function workingOf(party: Party, { nodes, omitted }: Explanation): string {
  const differ = (a: number, b: number) => Math.abs(a - b) > 1e-9;
  const { share, share_before_floors: constrained, floor } = party;
  // With calls left out, their scores are unknown here, and a partial sum would mislead.
  const steps =
    omitted.nodes > 0
      ? [`Its calls add up to ${percent(constrained)}`]
      : [
          `Score ${figure(sumOf(party.nodes, 'raw_score'))} of ${figure(sumOf(nodes, 'raw_score'))} = ${percent(sumOf(party.nodes, 'share_before_constraints'))}`,
        ];
  if (omitted.nodes === 0 && differ(sumOf(party.nodes, 'share_before_constraints'), constrained))
    steps.push(`${percent(constrained)} within the policy's bounds`);
  if (differ(constrained, share))
    steps.push(
      share > constrained ? `raised to its floor of ${percent(floor)}` : `${percent(share)} after others' floors`,
    );
  return steps.join(', ');
}

function Calls({ party, explanation, onClose }: { party: Party; explanation: Explanation; onClose: () => void }) {
  const { pool, currency } = explanation;
  return (
    <Dialog title={party.label} onClose={onClose}>
      <Facts
        of={{
          Key: party.creator_key !== UNSIGNED && <Copyable label="creator key" text={party.creator_key} />,
          Share: workingOf(party, explanation),
          Amount:
            pool !== null &&
            party.creator_key !== UNSIGNED &&
            `${percent(party.share, 4)} of ${money(pool, currency)}, rounded by largest remainder, is ${money(party.amount, currency)}`,
        }}
      />
      <div class="scrolls" tabIndex={0} role="region" aria-label="Calls">
        <Table
          rows={party.nodes}
          columns={[
            {
              head: 'Call',
              cell: ({ tool_name, event_type, arithmetic }) => (
                <>
                  <strong>{tool_name ?? words(event_type)}</strong> {scoreOf(arithmetic!)}
                  <small class="muted">{arithmetic!.edge_types.join(', ')}</small>
                </>
              ),
            },
            { head: 'Share', kind: 'figure', cell: ({ arithmetic }) => percent(arithmetic!.share, 3) },
          ]}
        />
      </div>
      <div class="row end">
        <span class="muted">A call weighs as much as the heaviest edge type on its paths to the sale.</span>
        <button onClick={onClose}>Close</button>
      </div>
    </Dialog>
  );
}

function poolWorking({ amount, refunded, share, pool, retained, currency }: Explanation): string {
  if (pool === null) return 'The shares are signed. No money is booked on them.';
  const net =
    refunded && refunded !== '0'
      ? `(${money(amount, currency)} − ${money(refunded, currency)} refunded)`
      : money(amount, currency);
  const kept = retained === '0' ? '' : ` ${money(retained, currency)} of it stays with the merchant.`;
  return `${net} × ${percent(share!, 10)} gives a pool of ${money(pool, currency)}, rounded down.${kept}`;
}

export function Shares({ explanation, parties }: { explanation: Explanation; parties: readonly Party[] }) {
  const [opened, setOpened] = useState<Party>();
  const [all, setAll] = useState(false);
  const { pool, currency, omitted } = explanation;
  return (
    <Card title="Shares" about={poolWorking(explanation)}>
      {parties.length > 0 && (
        <Table
          rows={all ? parties : parties.slice(0, FIRST_ROWS)}
          columns={[
            {
              head: 'Creator',
              cell: (party) => (
                <>
                  <Swatch color={party.color} />
                  <strong>{party.label}</strong>{' '}
                  {party.creator_name === null && party.creator_key !== UNSIGNED && <Badge>Unregistered</Badge>}
                  <small class="muted indented">{workingOf(party, explanation)}</small>
                </>
              ),
            },
            {
              head: 'Calls',
              kind: 'figure',
              cell: (party) => (
                <button
                  class="link"
                  aria-label={`${plural(party.calls, 'call')} by ${party.label}`}
                  onClick={() => setOpened(party)}
                >
                  {plural(party.calls, 'call')}
                </button>
              ),
            },
            { head: 'Share', kind: 'figure', cell: ({ share }) => percent(share) },
            pool !== null && {
              head: 'Earned',
              kind: 'figure',
              cell: ({ amount }) => <strong>{money(amount, currency)}</strong>,
            },
          ]}
        />
      )}
      {parties.length > FIRST_ROWS && (
        <footer class="row">
          <button onClick={() => setAll(!all)}>{all ? 'Show fewer' : `Show all ${number(parties.length)}`}</button>
          {omitted.creators > 0 && <span class="muted">The bundle has {number(omitted.creators)} more.</span>}
        </footer>
      )}
      {opened && <Calls party={opened} explanation={explanation} onClose={() => setOpened(undefined)} />}
    </Card>
  );
}
