/** Escapes and quotes text, so that it cannot hide characters or be read as markup. */

/**
 * Matches control, direction and zero-width characters, and all white space except space, tab and line feed.
 */
const HIDDEN = /(?![ \t\n])[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** Matches an escaped character. `split` puts the matches at the odd indices. */
export const REVEALED = /(⟨U\+[0-9A-F]{4,6}⟩)/;

/** Escapes the characters that could make a command look different from what it runs. */
export function revealHidden(text: string): string {
  return text.replace(HIDDEN, (character) => {
    const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase();
    return `⟨U+${code.padStart(4, "0")}⟩`;
  });
}

export function hidesCharacters(text: string): boolean {
  return revealHidden(text) !== text;
}

/** VS Code turns `[text](target)` in notifications and prompts into links, which can run commands. */
export function escapeLinks(text: string): string {
  return text.replaceAll("](", "] (");
}

/** VS Code draws `$(name)` in a test's label or a quick pick as an icon. This keeps it as text. */
export function escapeIcons(text: string): string {
  return text.replace(/\$\([\w-]+(~\w+)?\)/g, "\\$&");
}

/** For a longer selection only the location is given, since agents can read the file. */
const LONGEST = 8000;

interface Excerpt {
  path: string;
  language: string;
  text: string;
  /** Zero-based, as in the editor's API. */
  start: { line: number };
  end: { line: number; character: number };
}

/** Quotes selected text as Markdown, to be appended to the user's prompt. */
export function quotation({ path, language, text, start, end }: Excerpt): string {
  // A selection of whole lines ends at the start of the next line.
  const last = end.character === 0 && end.line > start.line ? end.line : end.line + 1;
  const lines = last > start.line + 1 ? `${start.line + 1}-${last}` : `${last}`;
  const place = `\n\n${path}:${lines}`;
  if (!text.trim() || text.length > LONGEST) return place;
  const fence = "`".repeat(Math.max(2, ...(text.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  return `${place}\n${fence}${language}\n${text.replaceAll("\r\n", "\n").replace(/\n$/, "")}\n${fence}`;
}
