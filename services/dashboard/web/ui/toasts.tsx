import { useEffect, useState } from 'preact/hooks';
import type { Tone } from './layout.tsx';

interface Toast {
  readonly message: string;
  readonly tone: Tone;
}

let show: ((toast: Toast) => void) | undefined;

export const toast = (message: string, tone: Tone = 'good'): void => show?.({ message, tone });

export function Toasts() {
  const [current, setCurrent] = useState<Toast>();
  show = setCurrent;
  useEffect(() => {
    const timer = setTimeout(() => setCurrent(undefined), current?.tone === 'bad' ? 12_000 : 4_000);
    return () => clearTimeout(timer);
  }, [current]);
  return (
    <div class="toasts" aria-live="polite">
      {current && <div class={`notice ${current.tone}`}>{current.message}</div>}
    </div>
  );
}
