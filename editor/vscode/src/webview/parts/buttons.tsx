/** Buttons with a word, and with only an icon. */

import { Icon } from "./icon";

interface Props {
  label: string;
  disabled?: boolean;
  onClick(): unknown;
}

type Look = "primary" | "secondary" | "link";

export function Button({
  label,
  look = "secondary",
  small,
  ...rest
}: Props & { look?: Look; small?: boolean }) {
  return (
    <button type="button" class={small ? `${look} small` : look} {...rest}>
      {label}
    </button>
  );
}

export function IconButton({ icon, label, expanded, ...rest }: Props & { icon: string; expanded?: boolean }) {
  return (
    <button type="button" class="tool" aria-label={label} title={label} aria-expanded={expanded} {...rest}>
      <Icon name={icon} />
    </button>
  );
}
