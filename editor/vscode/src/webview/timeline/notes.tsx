/** What takes one line of the timeline: a note, and a run of retries. */

import { t } from "@vscode/l10n";
import type { Note, Retry } from "../../model/items";
import { FileLinks } from "../parts/file-link";
import { Fold } from "../parts/fold";
import { Icon } from "../parts/icon";
import { Phrase } from "../parts/phrase";
import { Countdown } from "../parts/time";

export function NoteLine({ note: { tone, icon = "info", text, detail, files = [], times } }: { note: Note }) {
  const icons = {
    info: <Icon name={icon} tone="quiet" />,
    warning: <Icon name="warning" tone="attention" label={t("Warning")} />,
    error: <Icon name="error" tone="bad" label={t("Error")} />,
  };
  const summary = (
    <>
      {icons[tone]}
      <span class={tone === "info" ? "grow verbatim muted" : "grow verbatim"}>
        <Phrase text={text} />
        {times && <span class="muted"> ×{times}</span>}
      </span>
    </>
  );
  if (!detail && files.length === 0) return <div class="row">{summary}</div>;
  return (
    <Fold summary={summary} open={tone !== "info"}>
      <div class="indented">
        {detail && <p class="verbatim muted">{detail}</p>}
        <FileLinks paths={files} />
      </div>
    </Fold>
  );
}

export function RetryLine({ retry: { text, retryAt, count }, live }: { retry: Retry; live: boolean }) {
  const waits = live && Date.parse(retryAt) > Date.now();
  const summary = (
    <>
      <Icon name="sync" tone={waits ? "attention" : "quiet"} />
      <span class="grow muted">
        {count === 1 ? t("A request failed") : t("{0} requests failed", count)}
        {waits && (
          <span class="line">
            <Countdown until={retryAt} />
          </span>
        )}
      </span>
    </>
  );
  return (
    <Fold summary={summary}>
      <p class="indented verbatim muted">{text}</p>
    </Fold>
  );
}
