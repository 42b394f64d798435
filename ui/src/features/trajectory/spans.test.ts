import { expect, test } from "vitest";
import type { Event } from "@/api/generated";
import { timelineOf } from "./spans";

function log(...timed: [ms: number, body: object][]): Event[] {
  return timed.map(
    ([ms, body], index) => ({ ...body, seq: index + 1, time: new Date(ms).toISOString() }) as Event,
  );
}

const upToTheQuestion: [number, object][] = [
  [1000, { type: "turn_started" }],
  [1510, { type: "model_replied", reply: { duration_ms: 500, first_token_ms: 200 } }],
  [1520, { type: "approval_requested", approval: "a" }],
];

test("each millisecond of a turn is in one lane, and the time between turns in none", () => {
  const { totals, length, turns } = timelineOf(
    log(
      ...upToTheQuestion,
      [4520, { type: "answered", item: "a" }],
      [4525, { type: "tool_started", call: "c" }],
      [4625, { type: "tool_finished", call: "c", duration_ms: 100 }],
      [4630, { type: "turn_finished", status: "done" }],
      [9000, { type: "turn_started" }],
      [9400, { type: "turn_finished", status: "failed" }],
    ),
  );
  expect(totals).toEqual({ own: 30, waiting: 600, decoding: 300, tools: 100, approvals: 3000 });
  expect([turns, length]).toEqual([[0, 3630], 4030]);
});

test("an approval that still waits lasts until now, unless its turn has ended", () => {
  expect(timelineOf(log(...upToTheQuestion), 8520).totals.approvals).toBe(7000);
  const ended = log(...upToTheQuestion, [1530, { type: "turn_finished", status: "waiting" }]);
  expect(timelineOf(ended, 8520).totals.approvals).toBe(10);
});
