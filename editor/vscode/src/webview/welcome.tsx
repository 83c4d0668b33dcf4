/** The panel without a task: says how one goes, and starts it. */

import { t } from "@vscode/l10n";
import { useForm } from "./form";
import { run, send } from "./host";
import { Button } from "./parts/buttons";
import { Field, Refusal } from "./parts/field";
import { Icon } from "./parts/icon";

export function Welcome() {
  const form = useForm("prompt");
  const empty = !form.draft.trim();
  const start = () => empty || form.submit(() => send({ type: "start", prompt: form.draft }));
  const steps = [
    { icon: "comment-discussion", name: t("Clarify"), text: t("It asks what it needs to know.") },
    { icon: "checklist", name: t("Goal"), text: t("You approve a few checks that define done.") },
    {
      icon: "law",
      name: t("Work"),
      text: t("It works until a separate judge agrees, or tells you why not."),
    },
  ];
  return (
    <div class="page">
      <h1>{t("What should be done?")}</h1>
      <Field
        form={form}
        label={t("The task")}
        placeholder={t("A sentence is enough")}
        rows={4}
        onEnter={start}
      />
      <Button look="primary" label={t("Start Task")} disabled={empty || form.busy} onClick={start} />
      <Refusal text={form.error} />
      <ol class="outline">
        {steps.map(({ icon, name, text }) => (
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
      <div class="actions part">
        <Button look="link" label={t("Try the Demo")} onClick={() => run("demo")} />
        <Button look="link" label={t("Set Up")} onClick={() => run("setUp")} />
      </div>
    </div>
  );
}
