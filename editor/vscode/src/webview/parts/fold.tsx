/** A line that unfolds. What is folded away is not in the DOM. */

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "./icon";

interface Props {
  summary: ComponentChildren;
  /** Followed until the user makes a choice of their own. */
  open?: boolean;
  children: ComponentChildren;
}

export function Fold({ summary, open = false, children }: Props) {
  const [choice, choose] = useState<boolean>();
  const shown = choice ?? open;
  return (
    <div class="fold">
      <button type="button" class="row summary" aria-expanded={shown} onClick={() => choose(!shown)}>
        {summary}
        <Icon name={shown ? "chevron-down" : "chevron-right"} tone="quiet" />
      </button>
      {shown && <div class="stack unfolded">{children}</div>}
    </div>
  );
}
