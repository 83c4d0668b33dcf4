/** A path that opens in the editor. */

import { send } from "../host";

export function FileLink({ path, line, label }: { path: string; line?: number; label?: string }) {
  return (
    <button type="button" class="link" onClick={() => send({ type: "open", path, line })}>
      {label ?? (line ? `${path}:${line}` : path)}
    </button>
  );
}
