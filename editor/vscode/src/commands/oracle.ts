/** Asks the oracle; its answer arrives in the timeline. */

import { t } from "@vscode/l10n";
import type { Folder } from "../folder";
import { revealPanel } from "../panel/reveal";
import type { Parts } from "../parts";
import { waitOrCancel } from "./dialogs";
import { launch } from "./launch";
import { askSentence } from "./sentence";
import { type Hint, taskFor } from "./targets";

export async function askOracle(parts: Parts, hint: Hint, quoted = ""): Promise<void> {
  const { folder, task } = await taskFor(parts, hint);
  const box = {
    title: t("Ask the Oracle"),
    placeHolder: t("What do you want to know?"),
    prompt: t("The oracle only reads, and the task learns nothing of your question."),
  };
  await askSentence(folder, "question", box, async (question) => {
    parts.stage.show(folder, task.taskId);
    await revealPanel();
    const params = { taskId: task.taskId, question: question + quoted };
    await waitOrCancel(t("Asking the oracle"), (cancel) => folder.request("flower/oracle", params, cancel));
    return true;
  });
}

/** An oracle belongs to a task. Without one, a single agent that can only read answers. */
export async function askWithoutTask(folder: Folder, quoted: string): Promise<void> {
  const box = {
    title: t("Ask"),
    placeHolder: t("What do you want to know?"),
    prompt: t("An agent that can only read answers."),
  };
  await askSentence(folder, "question", box, (question) =>
    launch({ folder }, "flower/start", question + quoted, { workflow: "once" }),
  );
}
