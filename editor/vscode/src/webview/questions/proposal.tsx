/** What an approval agrees to: the goal, the exact commands, what the agents may do, and whose money. */

import { t } from "@vscode/l10n";
import type { Check, Proposal } from "../../protocol";
import { run } from "../host";
import { Button } from "../parts/buttons";
import { Fold } from "../parts/fold";
import { Markdown } from "../parts/markdown";
import { Phrase } from "../parts/phrase";
import { Spelled, Terminal } from "../parts/terminal";
import { HiddenWarning, Warning } from "./asked";
import { BudgetField, PermissionFields, type Terms } from "./terms";

export function ProposalView({
  taskId,
  proposal,
  terms,
}: {
  taskId: string;
  proposal: Proposal;
  terms: Terms;
}) {
  const { projectTools = [] } = proposal;
  return (
    <>
      <div class="part stack">
        <div class="actions apart">
          <h3 class="label">{t("Checks")}</h3>
          <Button look="link" small label={t("Edit Goal")} onClick={() => run("editGoal", taskId)} />
        </div>
        <ol class="stack">
          {proposal.checks.map((check) => (
            <ProposedCheck key={check.id} check={check} />
          ))}
        </ol>
        {proposal.warnings.map((warning) => (
          <Warning key={warning} text={warning} />
        ))}
      </div>
      <div class="part stack tight">
        <BudgetField terms={terms} label={t("Budget")} />
        <p class="muted small">{t("Paid by {0}", proposal.payer)}</p>
      </div>
      <div class="part stack tight">
        <h3 class="label">{t("Permissions")}</h3>
        <PermissionFields terms={terms} />
        {proposal.permissions && (
          <p class="muted small">
            {terms.changes.options && `${t("Before your change:")} `}
            <Spelled text={proposal.permissions} />
          </p>
        )}
      </div>
      {projectTools.length > 0 && (
        <div class="part stack tight">
          <h3 class="label">{t("The project's tools")}</h3>
          {projectTools.map((tool) => (
            <Terminal key={tool} input={tool} />
          ))}
          <HiddenWarning texts={projectTools} />
          <p class="muted small">
            {proposal.loadsProjectTools
              ? t("Workers get these.")
              : t("Workers get these only if you approve with them.")}
          </p>
        </div>
      )}
      <div class="part">
        <Fold summary={<span class="label grow">{t("Brief")}</span>} open>
          <Markdown text={proposal.brief.replace(/^# .*\n/, "")} />
        </Fold>
      </div>
    </>
  );
}

function ProposedCheck({ check }: { check: Check }) {
  const remark = (text: string) => <p class="muted small">{text}</p>;
  return (
    <li class="stack tight">
      <p>
        <Phrase text={check.text} />
      </p>
      {check.serve && remark(t("Starts a server"))}
      {check.serve && <Terminal command={check.serve} />}
      {check.ready && remark(t("Waits for"))}
      {check.ready && <Terminal input={check.ready} />}
      {check.run && <Terminal command={check.run} expect={check.expect} />}
      <HiddenWarning texts={[check.serve, check.ready, check.run, check.expect]} />
      {!!check.retries && remark(t("Tried up to {0} times", check.retries + 1))}
      {check.unverifiable
        ? remark(t("Left for you to check by hand"))
        : !check.run && remark(t("No command: the judge decides"))}
    </li>
  );
}
