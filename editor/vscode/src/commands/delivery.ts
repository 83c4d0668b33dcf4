/** Implements the commands that hand a task's work over: the report, a commit and a pull request. */

import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import type { Folder } from "../folders";
import { escapeLinks } from "../model/escaping";
import { files } from "../model/format";
import type { CommitParams, CommitResult } from "../protocol";
import { isRefusal } from "../server/refusals";
import { showText } from "../views/text";
import { type CommandArgs, type CommandContext, taskFor } from "./context";
import { confirm, listed, offerToSave, orCancel, waitFor, waitOrCancel } from "./dialogs";

export async function showReport(context: CommandContext, args: CommandArgs): Promise<void> {
  const { folder, task } = await taskFor(context, args);
  context.shownTask.show(folder, task.taskId);
  context.panel.openTab("report");
}

export async function saveReport(context: CommandContext, args: CommandArgs): Promise<void> {
  const { folder, task } = await taskFor(context, args);
  const { taskId } = task;
  const defaultUri = vscode.Uri.file(join(homedir(), `flower-report-${taskId}.html`));
  const target = await orCancel(vscode.window.showSaveDialog({ defaultUri, filters: { HTML: ["html"] } }));
  const { html = "" } = await waitFor(t("Writing the report"), () =>
    folder.request("flower/report", { taskId, html: true }),
  );
  await vscode.workspace.fs.writeFile(target, Buffer.from(html));
  void vscode.window.showInformationMessage(escapeLinks(t("The report is saved as {0}.", target.fsPath)));
}

export async function commit(context: CommandContext, args: CommandArgs): Promise<void> {
  const { folder, task } = await taskFor(context, args);
  const { taskId } = task;
  await offerToSave(folder);
  // A copy has its own branch. With nothing to commit, the server says so before the user has to choose.
  const needsBranch =
    !task.copy && (await folder.request("flower/changes", { taskId, uncommitted: true })).files.length > 0;
  const params: CommitParams = { taskId, branch: needsBranch ? await pickBranch() : undefined };
  const plan = await prepare(folder, params);
  const unaccepted = await context.hunks.unaccepted(taskId);
  const notes = [
    listed(plan.files.map(({ path }) => path)),
    ...plan.warnings,
    ...(unaccepted.length > 0
      ? [t("It includes changes that you have not accepted, in: {0}", listed(unaccepted, ", "))]
      : []),
    ...(context.comments.hasDrafts(taskId) ? [t("You have review comments that are not sent.")] : []),
  ];
  const question = t("Commit {0} on {1}?", files(plan.files.length), plan.branch);
  const edit = t("Edit Message");
  // An edited message outlasts a cancelled dialog and a failed hook.
  const draft = `draft:commit:${taskId}`;
  let message = context.memory.get(draft, plan.message);
  while ((await confirm(question, [message.trim(), ...notes].join("\n\n"), t("Commit"), edit)) === edit) {
    const typed = (await edited(message)).trim();
    await context.memory.update(draft, typed && typed !== plan.message.trim() ? typed : undefined);
    message = typed || plan.message;
  }
  const made = await waitOrCancel(t("Committing"), (cancel) =>
    folder.request("flower/commit", { ...params, message, check: false }, cancel),
  );
  await context.memory.update(draft, undefined);
  const warnings = made.warnings.filter((warning) => !plan.warnings.includes(warning));
  const show = warnings.length > 0 ? vscode.window.showWarningMessage : vscode.window.showInformationMessage;
  const done = t("Committed as {0} on {1}.", made.commit?.slice(0, 9) ?? "", made.branch);
  void show(escapeLinks([done, ...warnings].join(" ")), t("Open Pull Request")).then(
    (chosen) => chosen && vscode.commands.executeCommand("flower.openPullRequest", { folder, taskId }),
  );
}

async function pickBranch(): Promise<string | undefined> {
  const [current, created] = [t("On the current branch"), t("On a new branch")];
  const title = t("Commit");
  const placeHolder = t("Only the task’s changes are committed, and none of yours");
  if ((await orCancel(vscode.window.showQuickPick([current, created], { title, placeHolder }))) === current)
    return undefined;
  const name = vscode.window.showInputBox({
    title: t("New Branch"),
    prompt: t("What is the branch’s name?"),
  });
  return (await orCancel(name)).trim();
}

/** If the task's changes overlap the user's, this asks to add those files to `params.include`. */
async function prepare(folder: Folder, params: CommitParams): Promise<CommitResult> {
  try {
    return await waitOrCancel(t("Preparing the commit"), (cancel) =>
      folder.request("flower/commit", { ...params, dryRun: true }, cancel),
    );
  } catch (error) {
    if (!isRefusal(error, "overlap")) throw error;
    const paths = error.data?.paths;
    if (!paths) throw error;
    const detail = t("Your edits and the task’s overlap there. To keep them apart, commit yours first.");
    await confirm(
      t("Commit these files with your edits in them?"),
      `${listed(paths)}\n\n${detail}`,
      t("Continue"),
    );
    params.include = [...(params.include ?? []), ...paths];
    return prepare(folder, params);
  }
}

/** Opens the message in an editor, and returns it once the user saves or closes it. Auto Save does not count. */
async function edited(message: string): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "flower-commit-"));
  const uri = vscode.Uri.file(join(folder, "COMMIT_EDITMSG"));
  const tabs = () =>
    vscode.window.tabGroups.all
      .flatMap(({ tabs }) => tabs)
      .filter(({ input }) => input instanceof vscode.TabInputText && input.uri.path === uri.path);
  const listeners: vscode.Disposable[] = [];
  try {
    await writeFile(uri.fsPath, message);
    await vscode.window.showTextDocument(uri, { preview: false });
    await waitOrCancel(t("Edit the commit message, then save it"), (cancel) => {
      return new Promise<void>((resolve, reject) => {
        let isManual = false;
        listeners.push(
          cancel.onCancellationRequested(reject),
          vscode.workspace.onWillSaveTextDocument(({ document, reason }) => {
            if (document.uri.path === uri.path) isManual = reason === vscode.TextDocumentSaveReason.Manual;
          }),
          vscode.workspace.onDidSaveTextDocument(
            (saved) => saved.uri.path === uri.path && isManual && resolve(),
          ),
          vscode.window.tabGroups.onDidChangeTabs(() => tabs().length === 0 && resolve()),
        );
      });
    });
    return await readFile(uri.fsPath, "utf8");
  } finally {
    vscode.Disposable.from(...listeners).dispose();
    await vscode.window.tabGroups.close(tabs());
    await rm(folder, { recursive: true, force: true });
  }
}

export async function openPullRequest(context: CommandContext, args: CommandArgs): Promise<void> {
  const { folder, task } = await taskFor(context, args);
  const { taskId } = task;
  const plan = await waitFor(t("Preparing the pull request"), () =>
    folder.request("flower/pullRequest", { taskId, dryRun: true }),
  ).catch(async (error: unknown) => {
    if (!isRefusal(error, "git")) throw error;
    const { files } = await folder.request("flower/changes", { taskId, uncommitted: true });
    if (files.length === 0) throw error;
    await confirm(t("Commit the task’s changes first?"), listed(files.map(({ path }) => path)), t("Commit"));
  });
  if (!plan) return commit(context, { folder, taskId });
  await confirm(
    t("Push {0} to {1}, and open a draft pull request?", plan.branch, plan.remote),
    [listed(plan.commits), t("The task’s report is its description.")].filter(Boolean).join("\n\n"),
    t("Push"),
  );
  const { message, url, title, body } = await waitOrCancel(t("Opening the pull request"), (cancel) =>
    folder.request("flower/pullRequest", { taskId }, cancel),
  );
  if (!url) await showText("pull-request.md", `${title}\n\n${body}`);
  void vscode.window
    .showInformationMessage(escapeLinks(`${message} ${url ?? ""}`), ...(url ? [t("Open")] : []))
    .then((chosen) => chosen && void vscode.env.openExternal(vscode.Uri.parse(url ?? "")));
}
