/** The middle of the panel: one page of the timeline at a time, and after the newest the open questions. */

import { t } from "@vscode/l10n";
import { useRef, useState } from "preact/hooks";
import type { Entry } from "../../model/notice";
import { isActive } from "../../model/standing";
import { ORACLE } from "../../model/streams";
import { type Timeline as Model, PAGE, replay } from "../../model/timeline";
import type { View } from "../../model/view";
import type { StateResult } from "../../protocol";
import { useConsultation } from "../foot/oracle";
import { request } from "../host";
import { Button } from "../parts/buttons";
import { Refusal } from "../parts/field";
import { QuestionCard } from "../questions/question-card";
import { OracleAtWork } from "./oracle";
import { Scroller, useCourse } from "./scroller";
import { Timeline } from "./timeline";

export function Progress({ task, view, seenUpTo }: { task: StateResult; view: View; seenUpTo?: number }) {
  const { taskId, questions } = task;
  const { earlier, error, goBack, goForward } = usePages(taskId);
  const timeline = earlier ?? view.timeline;
  const consultation = useConsultation(taskId);
  const last = timeline.items.at(-1);
  // The answer's entry comes just before the reply that ends the consultation.
  const answered =
    last?.type === "oracle" &&
    last.key > (consultation?.afterSeq ?? 0) &&
    last.question === consultation?.question;
  return (
    <Scroller
      key={earlier?.from}
      question={questions[0]?.questionId}
      answer={last?.type === "oracle" ? last.key : undefined}
      inThePast={earlier !== undefined}
    >
      {timeline.from > 1 && (
        <p class="pager">
          <Button look="link" label={t("Show Earlier")} onClick={() => goBack(timeline.from)} />
        </p>
      )}
      <Refusal text={error} />
      <Timeline
        workflow={task.workflow}
        items={timeline.items}
        streams={earlier ? {} : view.streams}
        phase={earlier ? "past" : isActive(task) ? "live" : "rest"}
        seenUpTo={seenUpTo}
      >
        {consultation && !earlier && !answered && (
          <OracleAtWork consultation={consultation} stream={view.streams[ORACLE]} />
        )}
      </Timeline>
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

/** An earlier page takes the place of the newest, so the DOM stays bounded however far back one reads. */
function usePages(taskId: string) {
  const course = useCourse();
  const [state, setState] = useState<{ course?: unknown; pages: Model[]; error?: string }>({ pages: [] });
  const pages = state.course === course ? state.pages : [];
  const loading = useRef(false);

  async function goBack(beforeSeq: number): Promise<void> {
    if (loading.current) return;
    loading.current = true;
    const { result, error } = await request("flower/history", { taskId, beforeSeq, limit: PAGE });
    loading.current = false;
    setState({
      course,
      error,
      pages: result ? [...pages, replay(result.entries as unknown as Entry[])] : pages,
    });
  }

  return {
    earlier: pages.at(-1),
    error: state.error,
    goBack,
    goForward: () => setState({ course, pages: pages.slice(0, -1) }),
  };
}
