/** The task's progress, oldest first, and the text that is being written now. */

import { t } from "@vscode/l10n";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { Item } from "../../model/items";
import { CHECK, ORACLE, type Streams } from "../../model/streams";
import { stepName } from "../../model/wording";
import { timeOfDay } from "../parts/time";
import { CallsLine } from "./activity";
import { HandoffsView } from "./handoffs";
import { JobCard, type Phase } from "./job";
import { NoteLine, RetryLine } from "./notes";
import { OracleAnswer } from "./oracle";
import { RunsLine } from "./runs";
import { Answered, MessageBubble, Speech } from "./speech";
import { VerdictCard } from "./verdict";

interface Props {
  workflow: string;
  items: readonly Item[];
  streams: Streams;
  phase: Phase;
  /** The last `seq` that the user saw before they went away. */
  seenUpTo?: number;
  children: ComponentChildren;
}

export function Timeline({ workflow, items, streams, phase, seenUpTo = Infinity, children }: Props) {
  const firstUnseen = items.find(({ key }) => key > seenUpTo);
  const newest = new Map(items.map((item) => [item.type, item]));
  return (
    <ol class="timeline" aria-label={t("Progress")}>
      {items.flatMap((item) => [
        item === firstUnseen && (
          <li key="unseen" class="label divider unseen">
            {t("Since you left")}
          </li>
        ),
        <Row
          key={item.key}
          workflow={workflow}
          item={item}
          phase={phase}
          newest={newest.get(item.type) === item}
          writing={streamOf(item, streams)}
        />,
      ])}
      {Object.values(streams)
        .filter(({ jobId, role }) => !jobId && role !== CHECK && role !== ORACLE)
        .map(({ role, text }) => (
          <li key={role} aria-busy="true">
            <Speech role={role} text={text} />
          </li>
        ))}
      {children && <li>{children}</li>}
    </ol>
  );
}

function streamOf(item: Item, streams: Streams): string | undefined {
  if (item.type === "job") return streams[item.jobId]?.text;
  return item.type === "runs" && !item.over ? streams[CHECK]?.text : undefined;
}

interface RowProps {
  workflow: string;
  item: Item;
  phase: Phase;
  /** Whether it is the newest of its type. */
  newest: boolean;
  writing?: string;
}

function Row(props: RowProps) {
  const { item, phase, newest, writing } = props;
  return useMemo(() => <li class={`is-${item.type}`}>{draw(props)}</li>, [item, phase, newest, writing]);
}

function draw({ workflow, item, phase, newest, writing }: RowProps) {
  const live = phase === "live";
  switch (item.type) {
    case "prompt":
      return <p class="own verbatim">{item.text}</p>;
    case "message":
      return <MessageBubble message={item} phase={phase} />;
    case "step":
      return (
        <h2 class="label divider">
          {stepName(workflow, item)}
          <time dateTime={item.at}>{timeOfDay(item.at)}</time>
        </h2>
      );
    case "said":
      return <Speech role={item.role} text={item.text} />;
    case "calls":
      return <CallsLine calls={item} live={live && newest} />;
    case "job":
      return <JobCard job={item} phase={phase} writing={writing} />;
    case "handoffs":
      return <HandoffsView handoffs={item} live={live} />;
    case "runs":
      return <RunsLine pass={item} live={live} output={writing} />;
    case "verdict":
      return <VerdictCard verdict={item.verdict} newest={newest} />;
    case "answered":
      return <Answered question={item.question} />;
    case "note":
      return <NoteLine note={item} />;
    case "retry":
      return <RetryLine retry={item} live={live && newest} />;
    case "oracle":
      return <OracleAnswer question={item.question} answer={item.answer} costUsd={item.costUsd} />;
  }
}
