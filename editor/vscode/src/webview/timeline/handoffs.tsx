/** A handoff as a card that opens its document, and the line that says one is being written. */

import type { Handoffs } from "../../model/items";
import { capitalised, counted, tokens } from "../../model/wording";
import type { HandoffNotice } from "../../protocol";
import { FileLink } from "../parts/file-link";
import { Fold } from "../parts/fold";
import { Icon } from "../parts/icon";

export function HandoffsView({ handoffs, live }: { handoffs: Handoffs; live: boolean }) {
  const who = capitalised(handoffs.role);
  return (
    <div class="stack">
      <HandoffCard who={who} handoffs={handoffs} />
      {handoffs.writing && (
        <div class="row">
          <Icon name={live ? "loading" : "debug-pause"} tone="quiet" />
          <span class="grow muted">
            {who} {live ? "is" : "was"} writing its handoff
          </span>
        </div>
      )}
    </div>
  );
}

function HandoffCard({ who, handoffs: { done, count } }: { who: string; handoffs: Handoffs }) {
  const [latest, ...earlier] = done.toReversed();
  if (!latest) return null;
  const degraded = earlier.filter((each) => each.degraded).length;
  const summary = (
    <span class="grow muted">
      {counted(count - 1, "earlier handoff")}
      {degraded > 0 && `, ${degraded} degraded`}
    </span>
  );
  return (
    <article class="card handoff stack" aria-label="Handoff">
      <div class="row">
        <Icon name="arrow-swap" tone="quiet" />
        <strong class="grow">{who} handed off</strong>
      </div>
      <Document handoff={latest} />
      {earlier.length > 0 && (
        <Fold summary={summary}>
          {earlier.map((each) => (
            <Document key={each.seq} handoff={each} />
          ))}
        </Fold>
      )}
    </article>
  );
}

function Document({ handoff: { path, context, degraded } }: { handoff: HandoffNotice }) {
  return (
    <div>
      <div class="actions apart">
        {path && <FileLink path={path} label={path.split(/[\\/]/).at(-1)} />}
        <span class="muted">at {tokens(context)} tokens</span>
      </div>
      {degraded && (
        <div class="row">
          <Icon name="warning" tone="attention" label="Warning" />
          <p>Degraded: built from the journal, so it may lack reasons.</p>
        </div>
      )}
    </div>
  );
}
