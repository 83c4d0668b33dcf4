/** A form's text field, where Enter sends unless an input method is using the key, and its error. */

import type { Form } from "../form";
import { Icon } from "./icon";

/** Some input methods end the composition before its last key arrives, and mark that key only with this code. */
const COMPOSING = 229;

interface Props {
  form: Form;
  label: string;
  placeholder: string;
  rows?: number;
  onEnter(): void;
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
        onEnter();
      }}
    />
  );
}

export function isEnter(event: KeyboardEvent): boolean {
  return event.key === "Enter" && !event.shiftKey && !event.isComposing && event.keyCode !== COMPOSING;
}

export function FormError({ form }: { form: Form }) {
  return form.error ? <Refusal text={form.error} /> : null;
}

export function Refusal({ text }: { text: string }) {
  return (
    <div class="row" role="alert">
      <Icon name="error" tone="bad" />
      <p class="verbatim">{text}</p>
    </div>
  );
}
