/** Chooses what the panel shows: a task, an invitation to start one, or why it can show neither. */

import { isActive } from "../model/standing";
import type { View } from "../model/view";
import { Ending } from "./ending";
import { Header } from "./header/header";
import { Icon } from "./parts/icon";
import { Scroller } from "./parts/scroller";
import { Problem } from "./problem";
import { QuestionCard } from "./questions/question-card";
import { Timeline } from "./timeline/timeline";
import { Welcome } from "./welcome";

export function App({ view }: { view: View }) {
  const { task, problem } = view;
  if (problem) return <Problem message={problem} />;
  if (view.loading) {
    return (
      <p class="page muted" role="status">
        <span>
          <Icon name="loading" /> Connecting…
        </span>
      </p>
    );
  }
  if (!task) return <Welcome />;
  const last = view.timeline.items.at(-1);
  return (
    <>
      <Header task={task} />
      <Scroller key={task.taskId} answer={last?.type === "oracle" ? last.key : undefined}>
        <Timeline timeline={view.timeline} streams={view.streams} live={isActive(task)} />
        {task.questions.map((question) => (
          <QuestionCard key={question.questionId} taskId={task.taskId} question={question} />
        ))}
      </Scroller>
      {!isActive(task) && <Ending task={task} />}
    </>
  );
}
