/** A handoff as a card that opens its document, and the line that says one is being written. */

import { t } from "@vscode/l10n";
import type { Handoffs } from "../../model/items";
import { baseName, roleName, tokens } from "../../model/wording";
import type { HandoffNotice } from "../../protocol";
import { FileLink } from "../parts/file-link";
import { Fold } from "../parts/fold";
import { Icon } from "../parts/icon";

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
      {degraded && <p class="muted">{t("Built from the journal, so it may lack reasons.")}</p>}
    </div>
  );
}
