/** VS Code draws `$(name)` in a test's label or a quick pick as an icon. This keeps it text. */
export function label(text: string): string {
  return text.replace(/\$\([\w-]+(~\w+)?\)/g, "\\$&");
}
