/** Where the task is on its way from clarifying to judged work. */

import { capitalised } from "../../model/wording";
import type { StateResult } from "../../protocol";

const DEFAULT_FLOW = ["clarify", "goal", "work"];

export function stepName(step: string, round: number): string {
  return step === "work" && round > 0 ? `Work · round ${round}` : capitalised(step);
}

export function Steps({ task }: { task: StateResult }) {
  const { step = "clarify" } = task;
  const steps = DEFAULT_FLOW.includes(step) ? DEFAULT_FLOW : [step];
  const reached = task.status === "done" ? steps.length : steps.indexOf(step);
  return (
    <ol class="steps" aria-label="Steps">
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
