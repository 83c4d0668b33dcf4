/** Doctor: lists what the server finds in the installation, the settings and the service. */

import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import { consent } from "../commands/access";
import { given, waitOrCancel } from "../commands/dialogs";
import { capitalised } from "../model/wording";
import type { Parts } from "../parts";
import type { DoctorParams, DoctorResult, Finding } from "../protocol";
import type { Server } from "../server/connection";
import { label } from "../views/label";
import { withExaminer } from "./examiner";

const ICONS = { problem: "error", warning: "warning", ok: "pass" };
const ORDER = Object.keys(ICONS);

export async function doctor(parts: Parts): Promise<void> {
  const { findings: all, report } = await examine(parts);
  // Whether a terminal finds the program is nothing to the editor, whose own is on no PATH.
  const findings = all.filter(({ name, state }) => name !== "command" || state === "problem");
  const problems = findings.filter(({ state }) => state === "problem").length;
  const setUp = { label: `$(key) ${t("Set Up")}` };
  const items = [
    ...findings.toSorted((one, other) => ORDER.indexOf(one.state) - ORDER.indexOf(other.state)).map(item),
    { label: "", kind: vscode.QuickPickItemKind.Separator },
    {
      label: `$(markdown) ${t("Open the Report")}`,
      description: t("All of this in full. It holds no secret."),
    },
    setUp,
  ];
  const placeHolder = problems > 0 ? t("Problems found: {0}", problems) : t("No problem was found.");
  const chosen = await given(
    vscode.window.showQuickPick(items, {
      title: t("Doctor"),
      placeHolder,
      matchOnDescription: true,
      ignoreFocusOut: true,
    }),
  );
  if (chosen === setUp) await vscode.commands.executeCommand("flower.setUp");
  else
    await vscode.window.showTextDocument(
      await vscode.workspace.openTextDocument({ language: "markdown", content: report }),
    );
}

async function examine(parts: Parts): Promise<DoctorResult> {
  const { stage, folders, installation, credentials } = parts;
  const folder = stage.shown?.isDemo ? folders.own[0] : stage.shown;
  if (!folder) return withExaminer(parts, await credentials.read(), (server) => ask(server, {}));
  // Not `folder.ready()`: the doctor is needed most where the tasks cannot be read.
  await installation.ensure();
  if (folder.problem) folder.reconnect();
  const found = await ask(folder, {});
  const withheld = found.findings.find(({ code }) => code === "needs_consent");
  const agreed = withheld && (await consent(withheld.text).catch(() => false));
  return agreed ? ask(folder, { consent: true }) : found;
}

function ask(server: Server, params: DoctorParams): Promise<DoctorResult> {
  return waitOrCancel(t("Examining Flower"), (cancel) => server.request("flower/doctor", params, cancel));
}

function item({ name, state, text, advice }: Finding): vscode.QuickPickItem {
  return {
    label: `$(${ICONS[state]}) ${capitalised(name)}`,
    description: label(text),
    detail: advice && label(advice),
  };
}
