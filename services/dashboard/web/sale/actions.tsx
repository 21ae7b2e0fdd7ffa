import { useState } from 'preact/hooks';
import { exponentOf } from '../../../../shared/money/currencies.ts';
import { toMinorUnits } from '../../../../shared/money/decimal.ts';
import type { Sale, WaitingFor } from '../../../../shared/sale.ts';
import type { verifyBundle } from '../../../../shared/settlement/index.ts';
import { api, download, salePath } from '../api.ts';
import { words } from '../format.ts';
import { href } from '../location.ts';
import { NEEDS } from '../needs.ts';
import { Action, Check, Dialog, Field, FormButton, type Values } from '../ui/forms.tsx';
import { Icon } from '../ui/icon.tsx';
import { Await, Notice } from '../ui/layout.tsx';
import { Status } from '../ui/values.tsx';
import { useData } from '../use-data.ts';

function Verification({ id, onClose }: { id: string; onClose: () => void }) {
  const verdict = useData<Awaited<ReturnType<typeof verifyBundle>>>(`/v1/settlements/${id}/verification`);
  return (
    <Dialog title="Verification" onClose={onClose}>
      <Await data={verdict}>
        {({ valid, steps, limits }) => (
          <>
            <Notice tone={valid ? 'good' : 'bad'}>
              <span>
                <strong>{valid ? 'The settlement is valid.' : 'The settlement is not valid.'}</strong> To check it
                without trusting this server, download the bundle and run <code>tributary verify</code>.
              </span>
            </Notice>
            <ul class="checks">
              {steps.map(({ step, ok, detail }) => (
                <li key={step}>
                  <Status is={ok ? 'pass' : 'fail'} />
                  <div>
                    {words(step)}
                    <p class="muted">{detail}</p>
                  </div>
                </li>
              ))}
            </ul>
            <details>
              <summary>What a valid bundle does not prove</summary>
              <ul>
                {limits.map((limit) => (
                  <li key={limit}>{limit}</li>
                ))}
              </ul>
            </details>
          </>
        )}
      </Await>
      <div class="row end">
        <button onClick={onClose}>Close</button>
      </div>
    </Dialog>
  );
}

interface Changing {
  sale: Sale;
  onChange: () => void;
}

export function SettlementActions({ sale, id, onChange }: Changing & { id: string }) {
  const [verifying, setVerifying] = useState(false);
  const recalculate = ({ text }: Values) =>
    api('POST', `${salePath(sale.order_key)}/recalculate`, { keep_terms: !!text('keep_terms') }).then(onChange);
  return (
    <>
      {sale.state !== 'not_payable' && (
        <FormButton label="Recalculate" onSubmit={recalculate}>
          <p>
            This signs new shares, counting any records that came late, and books the difference. The present revision
            stays on record.
          </p>
          <Check label="Keep the sale's pinned policy, floors and share" name="keep_terms" initial />
        </FormButton>
      )}
      <Action run={() => download(`/v1/settlements/${id}/bundle`, `${id}.json`)}>
        <Icon name="download" />
        Download bundle
      </Action>
      <button class="primary" onClick={() => setVerifying(true)}>
        <Icon name="approvals" />
        Verify
      </button>
      {verifying && <Verification id={id} onClose={() => setVerifying(false)} />}
    </>
  );
}

function suppliedOf({ text }: Values) {
  const [total, currency] = [text('amount'), text('currency')!];
  if (total === undefined) return { currency };
  const exponent = exponentOf(currency.length === 3 ? currency.toUpperCase() : currency);
  if (exponent === undefined)
    throw new Error(`The decimals of ${currency} are not known. Check the code, or supply the amount through the API.`);
  // In "1.000" the point may mark thousands, and a comma may be either.
  const isPlain = /^\d+(\.\d+)?$/.test(total) && (total.split('.')[1]?.length ?? 0) <= exponent;
  if (!isPlain)
    throw new Error(`Write the total with no thousands separators, and at most ${exponent} decimals after a point.`);
  return { currency, amount: String(toMinorUnits(total, exponent)) };
}

function Remedy({ need, sale, onChange }: Changing & { need: WaitingFor }) {
  const post = (path: string, body: object) => api('POST', path, body).then(onChange);
  const path = salePath(sale.order_key);
  switch (need) {
    case 'identity':
      return (
        <FormButton label="Name the order" onSubmit={({ text }) => post(`${path}/join`, { order_key: text('key') })}>
          <Field label="Order key" name="key" required />
        </FormButton>
      );
    case 'context':
      return (
        <FormButton
          label="Link a context"
          onSubmit={({ text }) => post('/v1/links', { order_key: sale.order_key, context_id: text('id') })}
        >
          <Field label="Context id" name="id" hint="32 hex digits." required />
        </FormButton>
      );
    case 'payment':
      return (
        <FormButton label="Mark as paid" onSubmit={() => post(`${path}/amount`, { paid: true })}>
          <p>This books what the creators are owed. Do it only if the buyer has paid.</p>
        </FormButton>
      );
    case 'amount':
    case 'currency':
      return (
        <FormButton label={`Supply the ${need}`} onSubmit={(values) => post(`${path}/amount`, suppliedOf(values))}>
          {need === 'amount' && <Field label="Total" name="amount" hint="In major units, such as 12.50." required />}
          <Field label="Currency" name="currency" initial={sale.currency} required />
        </FormButton>
      );
    case 'total_share':
    case 'records':
      return (
        <a class="button" href={href('/setup')}>
          Go to set-up
        </a>
      );
    default:
      return null;
  }
}

export const Needs = (props: Changing) => (
  <div class="alerts">
    {props.sale.waiting_for.map((need) => (
      <Notice key={need} tone="warn">
        <span>
          <strong>Waiting for {NEEDS[need].label.toLowerCase()}.</strong> {NEEDS[need].remedy}
        </span>
        <Remedy need={need} {...props} />
      </Notice>
    ))}
  </div>
);
