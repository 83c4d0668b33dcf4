/** The panel without a server: what went wrong, and the ways on. */

import { t } from "@vscode/l10n";
import { run, send } from "./host";
import { Button } from "./parts/buttons";
import { Icon } from "./parts/icon";

export function Problem({ message }: { message: string }) {
  return (
    <div class="page">
      <h1 class="row">
        <Icon name="debug-disconnect" tone="attention" /> {t("Not connected")}
      </h1>
      <p class="verbatim" role="alert">
        {message}
      </p>
      <div class="actions fill">
        <Button look="primary" label={t("Reconnect")} onClick={() => send({ type: "reconnect" })} />
        <Button label={t("Set Up")} onClick={() => run("setUp")} />
      </div>
      <div class="actions">
        <Button look="link" label={t("Open Settings")} onClick={() => send({ type: "settings" })} />
        <Button look="link" label={t("Show Log")} onClick={() => run("showLog")} />
      </div>
    </div>
  );
}
