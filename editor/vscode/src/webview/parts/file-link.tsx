/** A path that opens in the editor. */

import { send } from "../host";

export function FileLink({ path, line }: { path: string; line?: number }) {
  return (
    <button type="button" class="link" onClick={() => send({ type: "open", path, line })}>
      {line ? `${path}:${line}` : path}
    </button>
  );
}
