/** The field for a budget, on an approval and on the question that follows when it is spent. */

import { useState } from "preact/hooks";
import { NOT_A_BUDGET, readBudget } from "../../model/budget";
import { useForm } from "../form";
import { isEnter, Refusal } from "../parts/field";

export interface BudgetDraft {
  text: string;
  setText(text: string): void;
  /** Undefined while the text is as it was offered, or does not parse. */
  usd?: number | null;
  invalid: boolean;
  forget(): void;
}

export function useBudget(name: string, offered: string): BudgetDraft {
  const { draft, setDraft } = useForm(name);
  // An empty draft is no draft, yet a field that was emptied must not fill itself again.
  const [emptied, setEmptied] = useState(false);
  const text = draft || (emptied ? "" : offered);
  const changed = text.trim() !== offered;
  const usd = changed ? readBudget(text) : undefined;
  function setText(typed: string): void {
    setDraft(typed);
    setEmptied(typed === "");
  }
  return { text, setText, usd, invalid: changed && usd === undefined, forget: () => setDraft("") };
}

interface Props {
  budget: BudgetDraft;
  label: string;
  placeholder: string;
  onEnter?(): void;
}

export function BudgetField({ budget, label, placeholder, onEnter }: Props) {
  return (
    <div class="stack">
      <label class="amount">
        $
        <input
          type="text"
          aria-label={label}
          aria-invalid={budget.invalid}
          placeholder={placeholder}
          value={budget.text}
          onInput={(event) => budget.setText(event.currentTarget.value)}
          onKeyDown={(event) => isEnter(event) && onEnter?.()}
        />
      </label>
      {budget.invalid && <Refusal text={NOT_A_BUDGET} />}
    </div>
  );
}
