/** What an approval agrees to: the goal, the exact commands, the brief, and whose money. */

import { counted } from "../../model/wording";
import type { Check, Proposal } from "../../protocol";
import { send } from "../host";
import { Fold } from "../parts/fold";
import { Icon } from "../parts/icon";
import { Markdown } from "../parts/markdown";
import { Phrase } from "../parts/phrase";
import { Terminal } from "../parts/terminal";
import { type BudgetDraft, BudgetField } from "./budget-field";

export function ProposalView({ proposal, budget }: { proposal: Proposal; budget: BudgetDraft }) {
  return (
    <>
      <Markdown text={proposal.statement} />
      <div class="part stack">
        <div class="actions apart">
          <h3 class="label">Checks</h3>
          <button type="button" class="link" onClick={() => send({ type: "command", name: "editGoal" })}>
            Edit Goal
          </button>
        </div>
        <ol class="stack">
          {proposal.checks.map((check) => (
            <ProposedCheck key={check.id} check={check} />
          ))}
        </ol>
        {proposal.warnings.map((warning) => (
          <div key={warning} class="row">
            <Icon name="warning" tone="attention" label="Warning" />
            <p>{warning}</p>
          </div>
        ))}
      </div>
      <dl class="part terms">
        <dt>Budget</dt>
        <dd>
          <BudgetField budget={budget} label="Budget" placeholder="An amount, or none" />
        </dd>
        <dt>Paid by</dt>
        <dd>{proposal.payer}</dd>
      </dl>
      <div class="part">
        <Fold summary={<span class="label grow">Brief</span>} open>
          <Markdown text={proposal.brief.replace(/^# .*\n/, "")} />
        </Fold>
      </div>
    </>
  );
}

function ProposedCheck({ check }: { check: Check }) {
  return (
    <li class="proposed">
      <p>
        <Phrase text={check.text} />
      </p>
      {check.serve && (
        <>
          <p class="muted">Starts a server</p>
          <Terminal command={check.serve} outcome={check.ready && `Ready by: ${check.ready}`} />
        </>
      )}
      {check.run && <Terminal command={check.run} outcome={check.expect && `Must print: ${check.expect}`} />}
      {!!check.retries && <p class="muted">Run again up to {counted(check.retries, "time")} if it fails</p>}
      {check.unverifiable ? (
        <p class="muted">Left for you to check by hand</p>
      ) : (
        !check.run && <p class="muted">No command: the judge decides</p>
      )}
    </li>
  );
}
