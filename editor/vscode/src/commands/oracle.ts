/** Asks the oracle; its answer arrives in the timeline as an entry. */

import * as vscode from "vscode";
import type { Folder } from "../folder";
import { revealPanel } from "../panel/reveal";
import { askSentence } from "./sentence";

const BOX = {
  title: "Ask the Oracle",
  placeHolder: "What do you want to know about the task?",
  prompt: "The oracle only reads, and the task learns nothing of your question.",
};
const PROGRESS = {
  location: vscode.ProgressLocation.Notification,
  title: "Asking the oracle",
  cancellable: true,
};

export async function askOracle(folder: Folder): Promise<void> {
  if (!(await folder.currentTask())) throw new Error("There is no task to ask about. Start one first.");
  await askSentence(folder, "oracle", BOX, async (question) =>
    vscode.window.withProgress(PROGRESS, async (_, cancel) => {
      try {
        await folder.request("flower/oracle", { question }, cancel);
      } catch (error) {
        if (cancel.isCancellationRequested) return false;
        throw error;
      }
      await revealPanel();
      return true;
    }),
  );
}
