/** A session's tool calls, each of which unfolds to its result, and what it said between them. */

import { t } from "@vscode/l10n";
import { useState } from "preact/hooks";
import type { Activity, Call, Calls } from "../../model/items";
import { firstLine, roleName } from "../../model/wording";
import { Button, IconButton } from "../parts/buttons";
import { FileLink } from "../parts/file-link";
import { Fold } from "../parts/fold";
import { Icon } from "../parts/icon";
import { Markdown } from "../parts/markdown";
import { Terminal } from "../parts/terminal";

const SHOWN = 4;
const TOOL_ICONS: Record<string, string> = {
  Read: "file",
  Write: "new-file",
  Edit: "edit",
  Bash: "terminal",
  Grep: "search",
  Glob: "search",
  WebFetch: "globe",
  WebSearch: "globe",
};

export function CallsLine({ calls, live }: { calls: Calls; live: boolean }) {
  const count = calls.omitted + calls.actions.length;
  const busy = live && calls.actions.some((action) => action.type === "call" && !action.result);
  const who = roleName(calls.role);
  const summary = (
    <>
      <Icon name={busy ? "loading" : "tools"} tone="quiet" />
      <span class="grow muted">
        {count === 1 ? t("{0} made 1 tool call", who) : t("{0} made {1} tool calls", who, count)}
      </span>
    </>
  );
  return (
    <Fold summary={summary}>
      <Actions activity={calls} live={live} whole />
    </Fold>
  );
}

/** Unless it is `whole`, only the newest few show until the user asks for the rest. */
export function Actions({ activity, live, whole }: { activity: Activity; live: boolean; whole?: boolean }) {
  const [all, showAll] = useState(whole);
  const { actions, omitted } = activity;
  if (actions.length === 0) return null;
  const shown = all || actions.length === SHOWN + 1 ? actions : actions.slice(-SHOWN);
  const hidden = actions.length - shown.length;
  return (
    <ol class="activity">
      {hidden > 0 && (
        <li class="indented">
          <Button
            look="link"
            small
            label={t("{0} earlier", hidden + omitted)}
            onClick={() => showAll(true)}
          />
        </li>
      )}
      {hidden === 0 && omitted > 0 && (
        <li class="indented muted small">{t("{0} earlier not shown", omitted)}</li>
      )}
      {shown.map((action) => (
        <li key={action.key}>
          {action.type === "call" ? <CallLine call={action} live={live} /> : <Markdown text={action.text} />}
        </li>
      ))}
    </ol>
  );
}

function CallLine({ call: { tool, path, summary, result }, live }: { call: Call; live: boolean }) {
  const [open, setOpen] = useState(false);
  const icon = !result && live ? "loading" : (TOOL_ICONS[tool] ?? "tools");
  const isCommand = tool === "Bash";
  return (
    <>
      <div class="row call">
        {result?.isError ? (
          <Icon name="error" tone="bad" label={t("Failed")} />
        ) : (
          <Icon name={icon} tone="quiet" />
        )}
        <span class={isCommand ? "spoken" : "muted clipped tool-name"}>{tool}</span>
        {path ? (
          <FileLink path={path} />
        ) : (
          <span class={isCommand ? "clipped typed" : "clipped"}>{firstLine(summary)}</span>
        )}
        <IconButton
          icon={open ? "chevron-down" : "chevron-right"}
          label={t("Result of {0}", tool)}
          expanded={open}
          onClick={() => setOpen(!open)}
        />
      </div>
      {open && (
        <Terminal
          command={isCommand ? summary : undefined}
          input={path ? undefined : summary}
          output={result?.text}
          outcome={result ? undefined : live ? t("Running") : t("Outcome unknown")}
        />
      )}
    </>
  );
}
