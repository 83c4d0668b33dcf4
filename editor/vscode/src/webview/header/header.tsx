/** What stays in sight: the task, how it stands, its steps, its plan, its checks, its cost and its context. */

import { t } from "@vscode/l10n";
import { useState } from "preact/hooks";
import type { StateResult } from "../../protocol";
import { send } from "../host";
import { Button } from "../parts/buttons";
import { Usage } from "../usage/usage";
import { Checks } from "./checks";
import { Meters } from "./meters";
import { Milestones } from "./milestones";
import { Status } from "./status";
import { Steps } from "./steps";

export function Header({ task }: { task: StateResult }) {
  const [charted, setCharted] = useState(false);
  // An approval lists the checks itself, and needs the room.
  const approving = task.questions.some((question) => question.proposal);
  return (
    <header class={charted ? "header charted" : "header"}>
      <Placement task={task} />
      <h1 title={task.title}>{task.title}</h1>
      <Status task={task} />
      <Steps task={task} />
      <div class="lists">
        {task.milestones.length > 0 && !approving && <Milestones milestones={task.milestones} />}
        {task.checks.length > 0 && !approving && (
          <Checks task={task} open={!charted && task.questions.length === 0} />
        )}
      </div>
      <Meters task={task} expanded={charted} toggle={() => setCharted(!charted)} />
      {charted && <Usage task={task} />}
    </header>
  );
}

/** Says that the task works in a copy, or is not the folder's current one. */
function Placement({ task: { placement, copy } }: { task: StateResult }) {
  if (placement === "current") return null;
  const labels = { copy: t("In a copy"), beside: t("Beside the current task"), archived: t("Archived") };
  return (
    <p class="line small aside">
      <span class="grow muted">{labels[copy ? "copy" : placement]}</span>
      {placement !== "copy" && (
        <Button look="link" label={t("Back")} onClick={() => send({ type: "showCurrent" })} />
      )}
    </p>
  );
}
