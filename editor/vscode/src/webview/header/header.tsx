/** What stays in sight: the task, how it stands, its steps, its checks and its cost. */

import { isActive, taskStanding } from "../../model/standing";
import { dollars, spent } from "../../model/wording";
import type { StateResult } from "../../protocol";
import { send } from "../host";
import { Icon } from "../parts/icon";
import { Checks } from "./checks";
import { Steps } from "./steps";

export function Header({ task }: { task: StateResult }) {
  const { icon, label, tone } = taskStanding(task);
  // An approval lists the checks itself, and needs the room.
  const approving = task.questions.some((question) => question.proposal);
  return (
    <header class="header">
      <h1 title={task.title}>{task.title}</h1>
      <div class="row">
        <Icon name={icon} tone={tone} />
        <div class="grow" role="status">
          <Status label={label} message={task.reason === "question" ? undefined : task.message} />
        </div>
        {isActive(task) && (
          <button
            type="button"
            class="secondary small"
            onClick={() => send({ type: "command", name: "stop" })}
          >
            Stop
          </button>
        )}
      </div>
      <Steps task={task} />
      {task.checks.length > 0 && !approving && <Checks task={task} />}
      <Cost task={task} />
    </header>
  );
}

function Status({ label, message = "" }: { label: string; message?: string }) {
  // A message that opens with the label goes on from it, so that the word is not read twice.
  const continues = message.startsWith(label);
  return (
    <p class="verbatim">
      <strong>{label}</strong>
      {message && <span class="muted">{continues ? message.slice(label.length) : `\n${message}`}</span>}
    </p>
  );
}

function Cost({ task }: { task: StateResult }) {
  return (
    <div class="cost">
      <span class="label">Cost</span>
      {task.budgetUsd && <progress aria-label="Budget used" value={task.costUsd} max={task.budgetUsd} />}
      <span title={task.estimated ? "Partly an estimate" : undefined}>
        {spent(task)}
        {task.budgetUsd && <span class="muted"> of {dollars(task.budgetUsd)}</span>}
      </span>
    </div>
  );
}
