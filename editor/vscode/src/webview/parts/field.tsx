/** A form's text field, where Enter sends, and what is said when the sending is refused. */

import type { Form } from "../form";
import { Icon } from "./icon";
import { isEnter } from "./keys";

interface Props {
  form: Form;
  label: string;
  placeholder?: string;
  rows?: number;
  onEnter(event: KeyboardEvent): void;
}

export function Field({ form, label, placeholder, rows = 1, onEnter }: Props) {
  return (
    <textarea
      aria-label={label}
      placeholder={placeholder}
      rows={rows}
      style={{ minHeight: `${rows}lh` }}
      value={form.draft}
      readOnly={form.busy}
      onInput={(event) => form.setDraft(event.currentTarget.value)}
      onKeyDown={(event) => {
        if (!isEnter(event)) return;
        event.preventDefault();
        onEnter(event);
      }}
    />
  );
}

export function Refusal({ text }: { text: string | undefined }) {
  if (!text) return null;
  return (
    <div class="row" role="alert">
      <Icon name="error" tone="bad" />
      <p class="verbatim">{text}</p>
    </div>
  );
}
