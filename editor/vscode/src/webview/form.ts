/** The state of a form: a draft that survives a reload, and the sending that clears it. */

import { useState } from "preact/hooks";
import type { Intent } from "../panel/messages";
import { editor, send } from "./host";

export interface Form {
  draft: string;
  setDraft(text: string): void;
  busy: boolean;
  error?: string;
  submit(intent: Intent): Promise<void>;
}

export function useForm(name: string): Form {
  const [draft, showDraft] = useState(editor.getState()?.[name] ?? "");
  const [{ busy, error }, setProgress] = useState<{ busy: boolean; error?: string }>({ busy: false });

  function setDraft(text: string): void {
    const { [name]: _, ...others } = editor.getState() ?? {};
    editor.setState(text ? { ...others, [name]: text } : others);
    showDraft(text);
  }

  async function submit(intent: Intent): Promise<void> {
    if (busy) return;
    setProgress({ busy: true });
    const outcome = await send(intent);
    if (outcome.done) setDraft("");
    setProgress({ busy: false, error: outcome.error });
  }

  return { draft, setDraft, busy, error, submit };
}
