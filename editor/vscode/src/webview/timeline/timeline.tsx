/** The task's progress, oldest first, and the text that is being written now. */

import { useMemo } from "preact/hooks";
import type { Item } from "../../model/items";
import { CHECK, type Streams } from "../../model/streams";
import type { Timeline as Model } from "../../model/timeline";
import { stepName } from "../header/steps";
import { CallsLine } from "./activity";
import { HandoffsView } from "./handoffs";
import { JobCard } from "./job";
import { Answered, NoteLine, OracleCard, Speech } from "./remarks";
import { RunsLine } from "./runs";
import { VerdictCard } from "./verdict";

export function Timeline({ timeline, streams, live }: { timeline: Model; streams: Streams; live: boolean }) {
  return (
    <ol class="timeline" aria-label="Progress">
      {timeline.clipped && <li class="muted">Earlier progress is not shown.</li>}
      {timeline.items.map((item) => (
        <Row key={item.key} item={item} live={live} writing={streamOf(item, streams)} />
      ))}
      {Object.values(streams)
        .filter(({ jobId, role }) => !jobId && role !== CHECK)
        .map(({ role, text }) => (
          <li key={role} aria-busy="true">
            <Speech speaker={role} text={text} />
          </li>
        ))}
    </ol>
  );
}

function streamOf(item: Item, streams: Streams): string | undefined {
  if (item.type === "job") return streams[item.jobId]?.text;
  return item.type === "runs" && !item.over ? streams[CHECK]?.text : undefined;
}

function Row({ item, live, writing }: { item: Item; live: boolean; writing?: string }) {
  return useMemo(() => <li>{draw(item, live, writing)}</li>, [item, live, writing]);
}

function draw(item: Item, live: boolean, writing?: string) {
  switch (item.type) {
    case "user":
      return <p class="own verbatim">{item.text}</p>;
    case "step":
      return <h2 class="label divider">{stepName(item.step, item.round)}</h2>;
    case "said":
      return <Speech speaker={item.role} text={item.text} />;
    case "calls":
      return <CallsLine calls={item} live={live} />;
    case "job":
      return <JobCard job={item} live={live} writing={writing} />;
    case "handoffs":
      return <HandoffsView handoffs={item} live={live} />;
    case "runs":
      return <RunsLine pass={item} live={live} output={writing} />;
    case "verdict":
      return <VerdictCard verdict={item.verdict} />;
    case "answered":
      return <Answered question={item.question} />;
    case "note":
      return <NoteLine note={item} />;
    case "oracle":
      return <OracleCard question={item.question} answer={item.answer} costUsd={item.costUsd} />;
  }
}
