/** The state of a form: a draft that survives a reload, and the sending that clears it. */

import type { Outcome } from "../panel/messages";
import { fleeting, kept, useValue } from "./memory";

interface Progress {
  busy?: boolean;
  error?: string;
}

export interface Form extends Progress {
  draft: string;
  setDraft(text: string): void;
  setError(error: string | undefined): void;
  /** Resolves to whether it was done. */
  submit(act: () => Promise<Outcome>): Promise<boolean>;
}

export function isBeingSent(name: string): boolean {
  return fleeting.get<Progress>(name)?.busy ?? false;
}

export function useForm(name: string): Form {
  const [draft = "", keep] = useValue<string>(kept, name);
  const [progress, setProgress] = useValue<Progress>(fleeting, name);

  async function submit(act: () => Promise<Outcome>): Promise<boolean> {
    if (isBeingSent(name)) return false;
    setProgress({ busy: true });
    const { done, error } = await act();
    if (done) keep(undefined);
    setProgress(error ? { error } : undefined);
    return done;
  }

  return {
    ...progress,
    draft,
    setDraft: (text) => keep(text || undefined),
    setError: (error) => setProgress({ ...fleeting.get<Progress>(name), error }),
    submit,
  };
}
