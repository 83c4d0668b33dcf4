/** A form's text field, where Enter sends, and what is said when the sending is refused. */

import type { Ref } from "preact";
import type { Form } from "../form";
import { Icon } from "./icon";
import { isEnter } from "./keys";

interface Props {
  form: Form;
  label: string;
  placeholder?: string;
  rows?: number;
  element?: Ref<HTMLTextAreaElement>;
  onEnter(event: KeyboardEvent): void;
}

export function Field({ form, label, placeholder, rows = 1, element, onEnter }: Props) {
  return (
    <textarea
      ref={element}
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
