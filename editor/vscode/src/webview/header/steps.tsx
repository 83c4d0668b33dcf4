/** Where the task is on its way from clarifying to judged work. */

import { t } from "@vscode/l10n";
import { stepName } from "../../model/wording";
import type { StateResult } from "../../protocol";

/** The steps of the default workflow that come before the work. */
const PREPARATION = ["clarify", "goal"];

export function Steps({ task }: { task: StateResult }) {
  const { step, workflow, round } = task;
  if (!step) return null;
  const earlier = workflow === "default" ? PREPARATION : [];
  const steps = [
    ...earlier.map((each) => stepName(workflow, { step: each, round })),
    stepName(workflow, earlier.includes(step) ? { round, isWork: true } : task),
  ];
  const current = earlier.includes(step) ? earlier.indexOf(step) : earlier.length;
  const reached = task.status === "done" ? steps.length : current;
  return (
    <ol class="steps small" aria-label={t("Steps")}>
      {steps.map((name, index) => (
        <li
          key={name}
          class={index < reached ? "passed" : undefined}
          aria-current={index === reached ? "step" : undefined}
        >
          {name}
        </li>
      ))}
    </ol>
  );
}
