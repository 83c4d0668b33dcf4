/** Spells out the characters that would let a command read differently from how it runs. */

/** Controls, direction marks, what has no width, and every blank but the space, the tab and the line feed. */
const HIDDEN = /(?![ \t\n])[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** Splitting on it puts what was spelled out at the odd places. */
export const SPELLED = /(⟨U\+[0-9A-F]{4,6}⟩)/;

export function spelled(text: string): string {
  return text.replace(HIDDEN, (character) => {
    const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase();
    return `⟨U+${code.padStart(4, "0")}⟩`;
  });
}

export function hidesCharacters(text: string): boolean {
  return spelled(text) !== text;
}
