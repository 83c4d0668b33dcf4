/** One worker's job as a card: open while it runs, then folded to its first line. */

import { t } from "@vscode/l10n";
import type { Job } from "../../model/items";
import type { Standing } from "../../model/standing";
import { files, firstLine } from "../../model/wording";
import { FileLinks } from "../parts/file-link";
import { Fold } from "../parts/fold";
import { Icon } from "../parts/icon";
import { Markdown } from "../parts/markdown";
import { Phrase } from "../parts/phrase";
import { Elapsed } from "../parts/time";
import { Actions } from "./activity";

/** Whether the timeline is that of a task at work, of one at rest, or an earlier page. */
export type Phase = "live" | "rest" | "past";

/** More characters than this may not fit the lines that an open card gives its title. */
const LONG_TITLE = 90;

function standing({ state, conflicts }: Job, phase: Phase): Standing {
  if (conflicts) return { label: t("Not fully merged"), icon: "warning", tone: "attention" };
  // Only a verdict earns green: a worker's "done" is its own word.
  if (state === "done") return { label: t("Reported"), icon: "check", tone: "quiet" };
  if (state === "failed") return { label: t("Ended without a report"), icon: "error", tone: "bad" };
  if (phase === "live") return { label: t("Working"), icon: "loading", tone: "busy" };
  if (phase === "past") return { label: t("Goes on later"), icon: "ellipsis", tone: "quiet" };
  return { label: t("Not finished"), icon: "debug-pause", tone: "quiet" };
}

export function JobCard({ job, phase, writing }: { job: Job; phase: Phase; writing?: string }) {
  const running = job.state === "running" && phase === "live";
  const { icon, label, tone } = standing(job, phase);
  const title = firstLine(job.text) || t("An earlier job");
  const summary = (
    <>
      <Icon name={icon} tone={tone} />
      <span class="grow">
        <span class="job-title">
          <Phrase text={title} />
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
