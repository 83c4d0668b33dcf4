/** Where the task is on its way from clarifying to judged work. */

import { t } from "@vscode/l10n";
import { stepName } from "../../model/wording";
import type { StateResult } from "../../protocol";

const DEFAULT_FLOW = ["clarify", "goal", "work"];

export function Steps({ task }: { task: StateResult }) {
  const { step } = task;
  if (!step) return null;
  const steps = task.workflow === "default" && DEFAULT_FLOW.includes(step) ? DEFAULT_FLOW : [step];
  const reached = task.status === "done" ? steps.length : steps.indexOf(step);
  return (
    <ol class="steps small" aria-label={t("Steps")}>
      {steps.map((name, index) => (
        <li
          key={name}
          class={index < reached ? "passed" : undefined}
          aria-current={index === reached ? "step" : undefined}
        >
          {stepName(name, task.round)}
        </li>
      ))}
    </ol>
  );
}
