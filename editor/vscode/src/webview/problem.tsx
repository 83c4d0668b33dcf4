/** The panel without a server: what went wrong, and the ways on. */

import { send } from "./host";
import { Icon } from "./parts/icon";

export function Problem({ message }: { message: string }) {
  return (
    <div class="page">
      <h1 class="row">
        <Icon name="debug-disconnect" tone="attention" /> Not connected
      </h1>
      <p role="alert">{message}</p>
      <button type="button" class="primary" onClick={() => send({ type: "reconnect" })}>
        Reconnect
      </button>
      <div class="actions">
        <button type="button" class="link" onClick={() => send({ type: "settings" })}>
          Open Settings
        </button>
        <button type="button" class="link" onClick={() => send({ type: "command", name: "showLog" })}>
          Show Log
        </button>
      </div>
    </div>
  );
}
