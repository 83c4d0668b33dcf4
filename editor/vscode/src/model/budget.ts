/** Reads a budget that the user has typed. */

import { t } from "@vscode/l10n";

const AMOUNT = /^(\d+\.?\d*|\.\d+)$/;
const LARGEST = 1e9;

export function notABudget(): string {
  return t("Give an amount in dollars, such as 40 or 0.50, or “none” for no cap.");
}

/** Dollars, null for no cap, or undefined for what does not parse. */
export function readBudget(typed: string): number | null | undefined {
  const word = typed.normalize("NFKC").trim().toLowerCase().replace(/^\$ */, "").replace("。", ".");
  if (word === "none") return null;
  const amount = AMOUNT.test(word) ? Number(word) : 0;
  return amount > 0 && amount <= LARGEST ? amount : undefined;
}
