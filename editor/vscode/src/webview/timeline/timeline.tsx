/**
 * Renders one page of the timeline, oldest first. The newest page ends with streamed text and open questions.
 */

import { t } from "@vscode/l10n";
import type { ComponentChildren } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { stepName } from "../../model/format";
import type { Item } from "../../model/items";
import { CHECK, type Entry, ORACLE, type Streams } from "../../model/notices";
import { isActive } from "../../model/status";
import { PAGE, replay, type Timeline } from "../../model/timeline";
import type { View } from "../../model/view";
import type { StateResult } from "../../protocol";
import { Button, ErrorMessage, timeOfDay } from "../controls";
import { request } from "../host";
import { OracleAnswer, PendingOracleAnswer, useOracleRequest } from "../oracle";
import { QuestionCard } from "../questions/card";
import { RunsLine, VerdictCard } from "./checks";
import { CallsLine, HandoffsView, JobCard, type Phase } from "./jobs";
import { Answered, MessageBubble, NoteLine, RetryLine, RoleText } from "./messages";
import { Scroller, useScrollRequest } from "./scroller";

export function Progress({ task, view, seenUpTo }: { task: StateResult; view: View; seenUpTo?: number }) {
  const { taskId, questions } = task;
  const { earlier, error, goBack, goForward } = usePages(taskId);
  const timeline = earlier ?? view.timeline;
  const oracleRequest = useOracleRequest(taskId);
  const last = timeline.items.at(-1);
  // The answer's entry arrives just before the reply that ends the request.
  const answered =
    last?.type === "oracle" &&
    last.key > (oracleRequest?.afterSeq ?? 0) &&
    last.question === oracleRequest?.question;
  return (
    <Scroller
      key={earlier?.from}
      question={questions[0]?.questionId}
      answer={last?.type === "oracle" ? last.key : undefined}
      isEarlierPage={earlier !== undefined}
    >
      {timeline.from > 1 && (
        <p class="pager">
          <Button look="link" label={t("Show Earlier")} onClick={() => goBack(timeline.from)} />
        </p>
      )}
      <ErrorMessage text={error} />
      <ItemList
        workflow={task.workflow}
        items={timeline.items}
        streams={earlier ? {} : view.streams}
        phase={earlier ? "past" : isActive(task) ? "live" : "inactive"}
        seenUpTo={seenUpTo}
      >
        {oracleRequest && !earlier && !answered && (
          <PendingOracleAnswer oracleRequest={oracleRequest} stream={view.streams[ORACLE]} />
        )}
      </ItemList>
      {earlier ? (
        <p class="pager">
          <Button look="link" label={t("Show Later")} onClick={goForward} />
        </p>
      ) : (
        questions.map((question) => (
          <QuestionCard key={question.questionId} task={task} question={question} />
        ))
      )}
    </Scroller>
  );
}

/** An earlier page replaces the newest, so the DOM stays bounded however far back the user reads. */
function usePages(taskId: string) {
  const scrollRequest = useScrollRequest();
  const [state, setState] = useState<{ scrollRequest?: unknown; pages: Timeline[]; error?: string }>({
    pages: [],
  });
  const pages = state.scrollRequest === scrollRequest ? state.pages : [];
  const loading = useRef(false);

  async function goBack(beforeSeq: number): Promise<void> {
    if (loading.current) return;
    loading.current = true;
    const { result, error } = await request("flower/history", { taskId, beforeSeq, limit: PAGE });
    loading.current = false;
    setState({
      scrollRequest,
      error,
      pages: result ? [...pages, replay(result.entries as unknown as Entry[])] : pages,
    });
  }

  return {
    earlier: pages.at(-1),
    error: state.error,
    goBack,
    goForward: () => setState({ scrollRequest, pages: pages.slice(0, -1) }),
  };
}

interface ItemListProps {
  workflow: string;
  items: readonly Item[];
  streams: Streams;
  phase: Phase;
  /** The last `seq` that the user saw before they went away. */
  seenUpTo?: number;
  children: ComponentChildren;
}

function ItemList({ workflow, items, streams, phase, seenUpTo = Infinity, children }: ItemListProps) {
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
            <RoleText role={role} text={text} />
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
  /** Whether the item is the newest of its type. */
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
      return <RoleText role={item.role} text={item.text} />;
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
