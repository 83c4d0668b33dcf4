/** Paths that open in the editor. */

import { t } from "@vscode/l10n";
import { send } from "../host";

const MAX_FILES = 20;

export function FileLink({ path, line, label }: { path: string; line?: number; label?: string }) {
  return (
    <button type="button" class="link" title={path} onClick={() => send({ type: "open", path, line })}>
      {label ?? (line ? `${path}:${line}` : path)}
    </button>
  );
}

export function FileLinks({ paths }: { paths: readonly string[] }) {
  if (paths.length === 0) return null;
  return (
    <div class="actions files">
      {paths.slice(0, MAX_FILES).map((path) => (
        <FileLink key={path} path={path} />
      ))}
      {paths.length > MAX_FILES && <span class="muted">{t("and {0} more", paths.length - MAX_FILES)}</span>}
    </div>
  );
}
