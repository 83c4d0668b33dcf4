/** Words the events that take one line of the timeline. */

import { t } from "@vscode/l10n";
import type { EventNotice } from "../protocol";
import type { Note } from "./items";
import { files as counted, roleName } from "./wording";

export type Remark = Omit<Note, "type" | "key">;

export function remarksOn(event: EventNotice): Remark[] {
  const { kind, state, text = "", files = [], conflicts = [] } = event;
  const unmerged = (text: string): Remark[] =>
    conflicts.length ? [{ tone: "warning", text, files: conflicts }] : [];
  const done = (icon: string, text: string): Remark[] =>
    files.length ? [{ tone: "info", icon, text, files }] : [];
  switch (kind) {
    case "warning":
      return [{ tone: "warning", text }];
    case "error":
      return failure(event);
    case "appeal":
      return [appeal(event)];
    case "nudge":
      return [
        { tone: "info", text: t("The coordinator stopped with milestones open, and is told to go on.") },
      ];
    case "revert":
      return [
        ...(state === "redone"
          ? done("redo", t("Redid the changes to {0}", counted(files.length)))
          : done("discard", t("Undid the changes to {0}", counted(files.length)))),
        ...unmerged(t("Left alone, since you changed the same lines")),
      ];
    case "saved":
      return done("save", t("You saved {0} during the work", counted(files.length)));
    case "copy":
      return event.jobId
        ? []
        : [
            {
              tone: "info",
              icon: "git-branch",
              text: t("It works in a copy of the project"),
              detail: event.path,
            },
          ];
    case "apply":
      if (state === "updated") {
        return [
          ...done("git-merge", t("Updated {0} in the copy", counted(files.length))),
          ...unmerged(t("The task has conflicts to resolve in its copy")),
        ];
      }
      return conflicts.length
        ? unmerged(t("Not applied, because of conflicts"))
        : done("git-merge", t("Applied {0} to the project", counted(files.length)));
    case "loaded":
      return [{ tone: "info", icon: "extensions", text: t("Loaded skills and tools"), detail: text }];
    default:
      return [];
  }
}

/** A new session takes over from these two faults. Where none can, the task's status says so. */
function failure({ code, role = "", text = "" }: EventNotice): Remark[] {
  if (code === "transcript") return [];
  if (code !== "overflow") return [{ tone: "error", text }];
  return [{ tone: "info", text: t("{0} filled its context", roleName(role)), detail: text }];
}

function appeal({ role = "", checkIds = [], state, code, text }: EventNotice): Remark {
  const [who, check] = [roleName(role), checkIds.join(", ")];
  if (state !== "granted")
    return {
      tone: "info",
      text: t("{0} appealed in vain against the command of {1}", who, check),
      detail: text,
    };
  const granted =
    code === "user"
      ? t("{0} appealed, and you changed the command of {1}", who, check)
      : t("{0} appealed, and a fresh goal setter changed the command of {1}", who, check);
  return { tone: "warning", text: granted, detail: text };
}
