/** One worker's job as a card: open while it runs, then folded to its first line. */

import type { Job } from "../../model/items";
import type { Standing } from "../../model/standing";
import { counted, firstLine } from "../../model/wording";
import { FileLink } from "../parts/file-link";
import { Fold } from "../parts/fold";
import { Icon } from "../parts/icon";
import { Markdown } from "../parts/markdown";
import { Phrase } from "../parts/phrase";
import { Actions } from "./activity";

const MAX_FILES = 20;
/** More characters than this may not fit the lines that an open card gives its title. */
const LONG_TITLE = 90;

const STANDINGS: Record<Job["state"] | "paused", Standing> = {
  running: { label: "Working", icon: "loading", tone: "busy" },
  paused: { label: "Not finished", icon: "debug-pause", tone: "quiet" },
  // Only a verdict earns green: a worker's "done" is its own word.
  done: { label: "Reported", icon: "check", tone: "quiet" },
  failed: { label: "Ended without a report", icon: "error", tone: "bad" },
};

export function JobCard({ job, live, writing }: { job: Job; live: boolean; writing?: string }) {
  const state = job.state === "running" && !live ? "paused" : job.state;
  const { icon, label, tone } = STANDINGS[state];
  const title = firstLine(job.text);
  const summary = (
    <>
      <Icon name={icon} tone={tone} />
      <span class="grow">
        <span class="job-title">
          <Phrase text={title || "An earlier job"} />
        </span>
        <span class="muted">
          {label}
          {job.files.length > 0 && ` · ${counted(job.files.length, "file")} changed`}
        </span>
      </span>
    </>
  );
  return (
    <article class="card job" aria-label={`Job: ${title}`}>
      <Fold summary={summary} open={state === "running"}>
        {(job.text.trim() !== title || title.length > LONG_TITLE) && (
          <Fold
            summary={
              <>
                <Icon name="note" tone="quiet" />
                <span class="grow">The job in full</span>
              </>
            }
          >
            <Markdown text={job.text} />
          </Fold>
        )}
        <Actions activity={job} live={state === "running"} />
        {writing && <Markdown text={writing} />}
        {job.report && (
          <div>
            <p class="speaker">Report</p>
            <Markdown text={job.report} />
          </div>
        )}
        {job.files.length > 0 && (
          <div class="actions">
            {job.files.slice(0, MAX_FILES).map((path) => (
              <FileLink key={path} path={path} />
            ))}
            {job.files.length > MAX_FILES && (
              <span class="muted">and {job.files.length - MAX_FILES} more</span>
            )}
          </div>
        )}
      </Fold>
    </article>
  );
}
