/** Puts one check's result into a test run. */

import * as vscode from "vscode";
import { remarkLabels } from "../model/standing";
import type { CheckResult } from "../protocol";

export function report(run: vscode.TestRun, item: vscode.TestItem | undefined, result: CheckResult): void {
  if (!item) return;
  const { state, reason, run: command, output, durationS } = result;
  const story = [reason, remarkLabels(result).join(", "), command && `$ ${command}`, output?.trimEnd()]
    .filter(Boolean)
    .join("\n");
  run.appendOutput(`${result.text}\n${story}\n\n`.replace(/\r?\n/g, "\r\n"), undefined, item);
  const duration = durationS === undefined ? undefined : durationS * 1000;
  if (state === "achieved") run.passed(item, duration);
  else if (state === "not_achieved") run.failed(item, new vscode.TestMessage(story), duration);
  else run.skipped(item);
}
