/** The panel without a task: says how one goes, and starts it. */

import { useForm } from "./form";
import { Field, FormError } from "./parts/field";
import { Icon } from "./parts/icon";

const STEPS = [
  { icon: "comment-discussion", name: "Clarify", text: "It asks what it needs to know." },
  { icon: "checklist", name: "Goal", text: "You approve a few checks that define done." },
  { icon: "tools", name: "Work", text: "It works until a separate judge agrees, or tells you why not." },
];

export function Welcome() {
  const form = useForm("prompt");
  const empty = !form.draft.trim();
  const start = () => empty || form.submit({ type: "start", prompt: form.draft });
  return (
    <div class="page">
      <h1>What should be done?</h1>
      <Field form={form} label="The task" placeholder="A sentence is enough" rows={3} onEnter={start} />
      <button type="button" class="primary" disabled={empty || form.busy} onClick={start}>
        Start Task
      </button>
      <FormError form={form} />
      <ol class="outline">
        {STEPS.map(({ icon, name, text }) => (
          <li key={name} class="row">
            <Icon name={icon} tone="quiet" />
            <p>
              <strong>{name}</strong>
              <br />
              <span class="muted">{text}</span>
            </p>
          </li>
        ))}
      </ol>
    </div>
  );
}
