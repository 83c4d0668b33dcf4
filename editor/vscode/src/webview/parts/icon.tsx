/** One of VS Code's own icons, which a screen reader skips unless it has a label. */

import type { Tone } from "../../model/standing";

export function Icon({ name, tone, label }: { name: string; tone?: Tone; label?: string }) {
  const classes = `codicon codicon-${name} ${tone ?? ""}`;
  return label ? (
    <span class={classes} role="img" aria-label={label} title={label} />
  ) : (
    <span class={classes} aria-hidden="true" />
  );
}
