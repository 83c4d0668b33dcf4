/** What an answer can change besides: the budget, and what the agents may do. */

import { t } from "@vscode/l10n";
import { notABudget, readBudget } from "../../model/budget";
import type { AnswerParams, Options, Question, StateResult } from "../../protocol";
import { kept, useValue } from "../memory";
import { Refusal } from "../parts/field";
import { isEnter } from "../parts/keys";

type Git = NonNullable<Options["allowGit"]>[number];

/** Only what the user has touched. */
interface Edits {
  budget?: string;
  permissions?: Options["permissions"];
  allowGit?: Git[];
}

export interface Terms extends Required<Edits> {
  invalid: boolean;
  /** What differs from the terms in force. */
  changes: Pick<AnswerParams, "budgetUsd" | "options">;
  edit(edits: Edits): void;
}

export function useTerms(name: string, task: StateResult, { kind, proposal }: Question): Terms {
  const [edits = {}, keep] = useValue<Edits>(kept, name);
  const twice = 2 * Math.max(task.budgetUsd ?? 0, task.costUsd);
  const doubled = twice < 1 ? Number(twice.toPrecision(2)) : Math.ceil(twice);
  const offered = `${kind === "budget" ? doubled : (proposal?.budgetUsd ?? "none")}`;
  const inForce = {
    budget: offered,
    permissions: task.options.permissions ?? "auto",
    allowGit: task.options.allowGit ?? [],
  };
  const { budget, permissions, allowGit } = { ...inForce, ...edits };
  const budgetUsd = readBudget(budget);
  const options = {
    ...(permissions !== inForce.permissions && { permissions }),
    ...(allowGit.toSorted().join() !== inForce.allowGit.toSorted().join() && { allowGit }),
  };
  return {
    budget,
    permissions,
    allowGit,
    invalid: budgetUsd === undefined,
    changes: {
      ...((kind === "budget" || budget !== offered) && { budgetUsd }),
      ...(Object.keys(options).length > 0 && { options }),
    },
    edit: (more) => keep({ ...edits, ...more }),
  };
}

export function BudgetField({ terms, label, onEnter }: { terms: Terms; label: string; onEnter?(): void }) {
  return (
    <div class="stack tight">
      <label class="amount">
        <span class="label grow">{label}</span>
        <span aria-hidden="true">$</span>
        <input
          type="text"
          aria-invalid={terms.invalid}
          value={terms.budget}
          onInput={(event) => terms.edit({ budget: event.currentTarget.value })}
          onKeyDown={(event) => isEnter(event) && onEnter?.()}
        />
      </label>
      {terms.invalid && <Refusal text={notABudget()} />}
    </div>
  );
}

export function PermissionFields({ terms }: { terms: Terms }) {
  const git = (right: Git, label: string) => (
    <Checkbox
      label={label}
      checked={terms.allowGit.includes(right)}
      set={(on) =>
        terms.edit({
          allowGit: on ? [...terms.allowGit, right] : terms.allowGit.filter((each) => each !== right),
        })
      }
    />
  );
  return (
    <div>
      <Checkbox
        label={t("Ask me before each command")}
        checked={terms.permissions === "ask"}
        set={(on) => terms.edit({ permissions: on ? "ask" : "auto" })}
      />
      {git("commit", t("Let it commit"))}
      {git("switch", t("Let it switch branches"))}
    </div>
  );
}

function Checkbox({ label, checked, set }: { label: string; checked: boolean; set(on: boolean): void }) {
  return (
    <label class="row checkbox">
      <input type="checkbox" checked={checked} onChange={(event) => set(event.currentTarget.checked)} />
      {label}
    </label>
  );
}
