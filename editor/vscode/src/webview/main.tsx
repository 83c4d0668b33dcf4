/** The webview's entry point. It renders a task, the start page, or the reason why it is not connected. */

import { config, t } from "@vscode/l10n";
import { render } from "preact";
import { useEffect } from "preact/hooks";
import { isActive } from "../model/status";
import type { View } from "../model/view";
import type { StateResult } from "../protocol";
import { AwayBanner, useAbsence } from "./absence";
import { Button, ErrorMessage, Field, Icon } from "./controls";
import { Composer, NextActions } from "./footer";
import { Header } from "./header";
import { run, send, watchView } from "./host";
import { useForm } from "./state";
import { Progress } from "./timeline/timeline";

function App({ view, present }: { view: View; present: boolean }) {
  const { task, problem } = view;
  if (problem) return <Problem message={problem} />;
  if (view.loading) {
    return (
      <p class="page muted" role="status">
        <span class="row">
          <Icon name="loading" /> {t("Connecting…")}
        </span>
      </p>
    );
  }
  return task ? <Task key={task.taskId} task={task} view={view} present={present} /> : <Welcome />;
}

function Task({ task, view, present }: { task: StateResult; view: View; present: boolean }) {
  const [absence, dismiss] = useAbsence(task, present);
  // Effects run after the paint. The benchmark reads this mark.
  useEffect(() => void performance.mark("drawn"), []);
  return (
    <>
      <Header task={task} />
      {absence && (
        <AwayBanner taskId={task.taskId} absence={absence} timeline={view.timeline} dismiss={dismiss} />
      )}
      <Progress task={task} view={view} seenUpTo={absence?.from.seq} />
      <footer class="footer">
        {!isActive(task) && <NextActions task={task} version={view.timeline.items.at(-1)?.key} />}
        <Composer task={task} />
      </footer>
    </>
  );
}

function Welcome() {
  const form = useForm("prompt");
  const empty = !form.draft.trim();
  const start = () => empty || form.submit(() => send({ type: "start", prompt: form.draft }));
  const steps = [
    { icon: "comment-discussion", name: t("Clarify"), text: t("It asks what it needs to know.") },
    { icon: "checklist", name: t("Goal"), text: t("You approve a few checks that define done.") },
    {
      icon: "law",
      name: t("Work"),
      text: t("It works until a separate judge agrees, or tells you why not."),
    },
  ];
  return (
    <div class="page">
      <h1>{t("What should be done?")}</h1>
      <Field
        form={form}
        label={t("The task")}
        placeholder={t("A sentence is enough")}
        rows={4}
        onEnter={start}
      />
      <Button look="primary" label={t("Start Task")} disabled={empty || form.busy} onClick={start} />
      <ErrorMessage text={form.error} />
      <ol class="outline">
        {steps.map(({ icon, name, text }) => (
          <li key={name} class="row">
            <Icon name={icon} tone="quiet" />
            <p>
              <strong>{name}</strong>
              <br />
              <span class="muted">{text}</span>
            </p>
          </li>
        ))}
      </ol>
      <div class="actions part">
        <Button look="link" label={t("Try the Demo")} onClick={() => run("demo")} />
        <Button look="link" label={t("Set Up")} onClick={() => run("setUp")} />
      </div>
    </div>
  );
}

function Problem({ message }: { message: string }) {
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

config({ contents: document.getElementById("translations")?.textContent ?? "{}" });
const root = document.body.appendChild(document.createElement("main"));
watchView((view, present) => render(<App view={view} present={present} />, root));
