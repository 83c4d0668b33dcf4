/** Renders the work of sessions in the timeline: jobs, tool calls and handoffs. */

import { t } from "@vscode/l10n";
import { useState } from "preact/hooks";
import { baseName, files, firstLine, roleName, tokens } from "../../model/format";
import type { Activity, Call, Calls, Handoffs, Job } from "../../model/items";
import type { Badge } from "../../model/status";
import type { HandoffNotice } from "../../protocol";
import { Button, Elapsed, FileLink, FileLinks, Fold, Icon, IconButton } from "../controls";
import { InlineText, Markdown, Terminal } from "../text";

/** Whether the timeline shows an active task, an inactive one, or an earlier page. */
export type Phase = "live" | "inactive" | "past";

/** A longer title may not fit in the lines that an expanded card has for it. */
const LONG_TITLE = 90;

function jobBadge({ state, conflicts }: Job, phase: Phase): Badge {
  if (conflicts) return { label: t("Not fully merged"), icon: "warning", tone: "attention" };
  // Only a verdict is shown in green, because a worker's report is not verified.
  if (state === "done") return { label: t("Reported"), icon: "check", tone: "quiet" };
  if (state === "failed") return { label: t("Ended without a report"), icon: "error", tone: "bad" };
  if (phase === "live") return { label: t("Working"), icon: "loading", tone: "busy" };
  if (phase === "past") return { label: t("Goes on later"), icon: "ellipsis", tone: "quiet" };
  return { label: t("Not finished"), icon: "debug-pause", tone: "quiet" };
}

export function JobCard({ job, phase, writing }: { job: Job; phase: Phase; writing?: string }) {
  const running = job.state === "running" && phase === "live";
  const { icon, label, tone } = jobBadge(job, phase);
  const title = firstLine(job.text) || t("An earlier job");
  const summary = (
    <>
      <Icon name={icon} tone={tone} />
      <span class="grow">
        <span class="job-title">
          <InlineText text={title} />
        </span>
        <span class="muted small facts">
          <span>{label}</span>
          {running && job.text && <Elapsed since={job.at} />}
          {job.files.length > 0 && <span>{t("{0} changed", files(job.files.length))}</span>}
        </span>
      </span>
    </>
  );
  return (
    <article class="card job" aria-label={t("Job: {0}", title)}>
      <Fold summary={summary} open={running}>
        {(job.text.trim().includes("\n") || title.length > LONG_TITLE) && (
          <Fold
            summary={
              <>
                <Icon name="note" tone="quiet" />
                <span class="grow muted">{t("The job in full")}</span>
              </>
            }
          >
            <Markdown text={job.text} />
          </Fold>
        )}
        <Actions activity={job} live={running} />
        {writing && <Markdown text={writing} />}
        {job.report && (
          <div>
            <p class="label">{t("Report")}</p>
            <Markdown text={job.report} />
          </div>
        )}
        <FileLinks paths={job.files} />
        {job.conflicts && (
          <div>
            <p class="label">{t("Conflicts")}</p>
            <FileLinks paths={job.conflicts} />
          </div>
        )}
      </Fold>
    </article>
  );
}

const SHOWN = 4;
const TOOL_ICONS: Record<string, string> = {
  Read: "file",
  Write: "new-file",
  Edit: "edit",
  Bash: "terminal",
  Grep: "search",
  Glob: "search",
  WebFetch: "globe",
  WebSearch: "globe",
};

export function CallsLine({ calls, live }: { calls: Calls; live: boolean }) {
  const count = calls.omitted + calls.actions.length;
  const busy = live && calls.actions.some((action) => action.type === "call" && !action.result);
  const who = roleName(calls.role);
  const summary = (
    <>
      <Icon name={busy ? "loading" : "tools"} tone="quiet" />
      <span class="grow muted">
        {count === 1 ? t("{0} made 1 tool call", who) : t("{0} made {1} tool calls", who, count)}
      </span>
    </>
  );
  return (
    <Fold summary={summary}>
      <Actions activity={calls} live={live} whole />
    </Fold>
  );
}

/** Unless `whole` is set, only the latest few actions are shown until the user asks for the rest. */
function Actions({ activity, live, whole }: { activity: Activity; live: boolean; whole?: boolean }) {
  const [all, showAll] = useState(whole);
  const { actions, omitted } = activity;
  if (actions.length === 0) return null;
  const shown = all || actions.length === SHOWN + 1 ? actions : actions.slice(-SHOWN);
  const hidden = actions.length - shown.length;
  return (
    <ol class="activity">
      {hidden > 0 && (
        <li class="indented">
          <Button
            look="link"
            small
            label={t("{0} earlier", hidden + omitted)}
            onClick={() => showAll(true)}
          />
        </li>
      )}
      {hidden === 0 && omitted > 0 && (
        <li class="indented muted small">{t("{0} earlier not shown", omitted)}</li>
      )}
      {shown.map((action) => (
        <li key={action.key}>
          {action.type === "call" ? <CallLine call={action} live={live} /> : <Markdown text={action.text} />}
        </li>
      ))}
    </ol>
  );
}

function CallLine({ call: { tool, path, summary, result }, live }: { call: Call; live: boolean }) {
  const [open, setOpen] = useState(false);
  const icon = !result && live ? "loading" : (TOOL_ICONS[tool] ?? "tools");
  const isCommand = tool === "Bash";
  return (
    <>
      <div class="row call">
        {result?.isError ? (
          <Icon name="error" tone="bad" label={t("Failed")} />
        ) : (
          <Icon name={icon} tone="quiet" />
        )}
        <span class={isCommand ? "spoken" : "muted clipped tool-name"}>{tool}</span>
        {path ? (
          <FileLink path={path} />
        ) : (
          <span class={isCommand ? "clipped typed" : "clipped"}>{firstLine(summary)}</span>
        )}
        <IconButton
          icon={open ? "chevron-down" : "chevron-right"}
          label={t("Result of {0}", tool)}
          expanded={open}
          onClick={() => setOpen(!open)}
        />
      </div>
      {open && (
        <Terminal
          command={isCommand ? summary : undefined}
          input={path ? undefined : summary}
          output={result?.text}
          outcome={result ? undefined : live ? t("Running") : t("Outcome unknown")}
        />
      )}
    </>
  );
}

export function HandoffsView({ handoffs, live }: { handoffs: Handoffs; live: boolean }) {
  const who = roleName(handoffs.role);
  return (
    <div class="stack">
      <HandoffCard who={who} handoffs={handoffs} />
      {handoffs.writing && (
        <div class="row">
          <Icon name={live ? "loading" : "debug-pause"} tone="quiet" />
          <span class="grow muted">
            {live ? t("{0} is writing its handoff", who) : t("{0} was writing its handoff", who)}
          </span>
        </div>
      )}
    </div>
  );
}

function HandoffCard({ who, handoffs: { done, count } }: { who: string; handoffs: Handoffs }) {
  const [latest, ...earlier] = done.toReversed();
  if (!latest) return null;
  return (
    <article class="card handoff row" aria-label={t("Handoff")}>
      <Icon name="arrow-swap" tone="quiet" />
      <div class="grow">
        <p>{t("{0} handed off", who)}</p>
        <Document handoff={latest} />
        {earlier.length > 0 && (
          <Fold summary={<span class="grow muted small">{t("{0} earlier", count - 1)}</span>}>
            {earlier.map((each) => (
              <Document key={each.seq} handoff={each} />
            ))}
          </Fold>
        )}
      </div>
    </article>
  );
}

function Document({ handoff: { path, context, degraded } }: { handoff: HandoffNotice }) {
  return (
    <div class="small">
      <p class="facts">
        {path && (
          <span>
            <FileLink path={path} label={baseName(path)} />
          </span>
        )}
        <span class="muted">{t("at {0} tokens", tokens(context))}</span>
      </p>
      {degraded && (
        <p class="muted">{t("This handoff was built from the journal, so it may not explain decisions.")}</p>
      )}
    </div>
  );
}
