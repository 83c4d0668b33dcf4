/** What a task uses up: money against its budget, and context against the next handoff. */

import { dollars, spent, tokens } from "../../model/wording";
import type { StateResult } from "../../protocol";

export function Meters({ task }: { task: StateResult }) {
  return (
    <div class="meters">
      <Context task={task} />
      <Cost task={task} />
    </div>
  );
}

function Context({ task: { context, threshold, window, windowSource } }: { task: StateResult }) {
  if (!threshold || !window) return null;
  const exact = (count: number) => count.toLocaleString("en-US");
  const tooltip = `Window: ${exact(window)} tokens (${windowSource})\nA handoff is due at ${exact(threshold)}`;
  return (
    <div class="meter" title={tooltip}>
      <span class="label">Context</span>
      <progress aria-label="Context used" value={context} max={threshold} />
      <span>
        {tokens(context)}
        <span class="muted"> of {tokens(threshold)}</span>
      </span>
    </div>
  );
}

function Cost({ task }: { task: StateResult }) {
  return (
    <div class="meter">
      <span class="label">Cost</span>
      {task.budgetUsd && <progress aria-label="Budget used" value={task.costUsd} max={task.budgetUsd} />}
      <span title={task.estimated ? "Partly an estimate" : undefined}>
        {spent(task)}
        {task.budgetUsd && <span class="muted"> of {dollars(task.budgetUsd)}</span>}
      </span>
    </div>
  );
}
