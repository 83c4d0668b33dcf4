/** Sees a request through the two refusals that the user can lift on the spot: consent, and a missing credential. */

import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import { isRefusal } from "../server/refusal";
import { confirm } from "./dialogs";

export async function withAccess<T>(send: (agreed: { consent?: true }) => Promise<T>): Promise<T> {
  const agreed: { consent?: true } = {};
  for (;;) {
    try {
      return await send(agreed);
    } catch (error) {
      if (isRefusal(error, "no_credentials")) await setUp();
      else if (isRefusal(error, "needs_consent") && !agreed.consent)
        agreed.consent = await consent(error.message);
      else throw error;
    }
  }
}

export async function consent(detail: string): Promise<true> {
  await confirm(t("Send your credential to the endpoint that this workspace names?"), detail, t("Send It"));
  return true;
}

async function setUp(): Promise<void> {
  const detail = t(
    "No credential was found. Set Up takes an API key or a gateway, and your task then goes on. The demo needs neither.",
  );
  const demo = t("Try the Demo");
  const choice = await confirm(t("Flower needs a model to work with."), detail, t("Set Up"), demo);
  if (choice === demo) void vscode.commands.executeCommand("flower.demo");
  else if (await vscode.commands.executeCommand<boolean>("flower.setUp", { forStart: true })) return;
  throw new vscode.CancellationError();
}
