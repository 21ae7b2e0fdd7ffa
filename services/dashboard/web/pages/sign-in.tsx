import { useEffect } from 'preact/hooks';
import { api, SESSION } from '../api.ts';
import { Brand } from '../ui/brand.tsx';
import { Field, Form } from '../ui/forms.tsx';

export function SignIn({ onDone }: { onDone: () => void }) {
  useEffect(() => {
    document.title = 'Sign in · Tributary';
    document.querySelector('input')?.focus();
  }, []);
  return (
    <main class="sign-in">
      <Brand />
      <div class="card stack">
        <h1>Sign in</h1>
        <Form submit="Sign in" onSubmit={({ text }) => api('POST', SESSION, { token: text('token') }).then(onDone)}>
          <Field label="Admin token or API key" name="token" type="password" required />
        </Form>
      </div>
      <p class="muted">
        A merchant's API key shows that merchant alone. The admin token shows everything;{' '}
        <code class="unbroken">tributary admin-token</code> prints it.
      </p>
    </main>
  );
}
