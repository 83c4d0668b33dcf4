/** A session's tool calls, each of which unfolds to its result, and what it said between them. */

import type { Activity, Call, Calls } from "../../model/items";
import { capitalised, counted } from "../../model/wording";
import { FileLink } from "../parts/file-link";
import { Fold } from "../parts/fold";
import { Icon } from "../parts/icon";
import { Markdown } from "../parts/markdown";
import { Terminal } from "../parts/terminal";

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
  const summary = (
    <>
      <Icon name={busy ? "loading" : "tools"} tone="quiet" />
      <span class="grow muted">
        {capitalised(calls.role)} made {counted(count, "tool call")}
      </span>
    </>
  );
  return (
    <Fold summary={summary}>
      <Actions activity={calls} live={live} />
    </Fold>
  );
}

export function Actions({ activity, live }: { activity: Activity; live: boolean }) {
  if (activity.actions.length === 0) return null;
  return (
    <ol class="activity">
      {activity.omitted > 0 && <li class="muted">{activity.omitted} earlier not shown</li>}
      {activity.actions.map((action) => (
        <li key={action.key}>
          {action.type === "call" ? <CallLine call={action} live={live} /> : <Markdown text={action.text} />}
        </li>
      ))}
    </ol>
  );
}

function CallLine({ call, live }: { call: Call; live: boolean }) {
  const { tool, path, result } = call;
  const icon = !result && live ? "loading" : (TOOL_ICONS[tool] ?? "tools");
  const summary = (
    <>
      {result?.isError ? <Icon name="error" tone="bad" label="Failed" /> : <Icon name={icon} tone="quiet" />}
      <span class="grow clipped">
        {tool} <span class="muted">{call.summary}</span>
      </span>
    </>
  );
  return (
    <Fold summary={summary}>
      {path && <FileLink path={path} />}
      <Terminal
        command={path ? undefined : call.summary}
        output={result?.text}
        outcome={result ? undefined : live ? "Running" : "Outcome unknown"}
      />
    </Fold>
  );
}
