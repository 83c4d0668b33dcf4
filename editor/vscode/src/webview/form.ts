/** The state of a form: a draft that survives a reload, and the sending that clears it. */

import { useState } from "preact/hooks";
import type { Intent } from "../panel/messages";
import { editor, send } from "./host";

export interface Form {
  draft: string;
  setDraft(text: string): void;
  busy: boolean;
  error?: string;
  /** Resolves to whether it was done. */
  submit(intent: Intent): Promise<boolean>;
}

export function useForm(name: string): Form {
  const [draft, showDraft] = useState(editor.getState()?.[name] ?? "");
  const [{ busy, error }, setProgress] = useState<{ busy: boolean; error?: string }>({ busy: false });

  function setDraft(text: string): void {
    const { [name]: _, ...others } = editor.getState() ?? {};
    editor.setState(text ? { ...others, [name]: text } : others);
    showDraft(text);
  }

  async function submit(intent: Intent): Promise<boolean> {
    if (busy) return false;
    setProgress({ busy: true });
    const outcome = await send(intent);
    if (outcome.done) setDraft("");
    setProgress({ busy: false, error: outcome.error });
    return outcome.done;
  }

  return { draft, setDraft, busy, error, submit };
}
