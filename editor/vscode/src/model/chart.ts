/**
 * Computes the coordinates of the cost and context chart. Each is a percentage, with y measured from the top.
 */

import type { ChartMark, ChartPoint, ChartResult } from "../protocol";

export interface Plot {
  points: (ChartPoint & { x: number; costY: number; contextY: number })[];
  /** A verdict is drawn on the cost line. */
  marks: (ChartMark & { x: number; costY: number })[];
  thresholdY?: number;
  start: number;
  end: number;
}

export function plot({ points, marks }: ChartResult, threshold?: number): Plot {
  const times = [...points, ...marks].map(({ at }) => Date.parse(at));
  const [start, end] = [Math.min(...times), Math.max(...times)];
  const maxCost = Math.max(...points.map(({ costUsd }) => costUsd));
  const peak = Math.max(...points.map(({ context }) => context));
  // A threshold far above the peak is left out, because it would flatten the chart.
  const near = threshold && peak > threshold / 4 ? threshold : undefined;
  const maxContext = Math.max(near ?? 0, peak);
  const share = (part: number, whole: number) => (whole > 0 ? (100 * part) / whole : 0);
  const x = (at: string) => share(Date.parse(at) - start, end - start);
  const placed = points.map((point) => ({
    ...point,
    x: x(point.at),
    costY: 100 - share(point.costUsd, maxCost),
    contextY: 100 - share(point.context, maxContext),
  }));
  return {
    points: placed,
    marks: marks.map((mark) => ({
      ...mark,
      x: x(mark.at),
      costY: placed.findLast((point) => point.x <= x(mark.at))?.costY ?? 100,
    })),
    thresholdY: near && 100 - share(near, maxContext),
    start,
    end,
  };
}
