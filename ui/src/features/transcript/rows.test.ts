import { expect, test } from "vitest";
import type { Event } from "@/api/generated";
import tools from "@/features/tools";
import { buildRows, inputOf, type Row } from "./rows";

function build(...bodies: object[]): ReturnType<typeof buildRows> {
  const events = bodies.map((body, index) => ({ ...body, seq: index + 1 }) as Event);
  return buildRows(events, { events: [], tools: tools.toolViews });
}

function outline({ rows }: { rows: Row[] }): string[] {
  return rows.map((row) =>
    row.kind === "calls" ? row.calls.map(({ id }) => id).join("+") : row.kind,
  );
}

const asks = { type: "user_message", parts: [] };
const says = { type: "model_replied", reply: { parts: [{ kind: "text", text: "Hello" }] } };

/** A reply that calls tools, each named like `read1`. */
function calls(...ids: string[]): object {
  const parts = ids.map((id) => ({
    kind: "call",
    call: { id, tool: id.slice(0, -1), arguments: "{}" },
  }));
  return { type: "model_replied", reply: { parts } };
}

test("a run of reads and searches folds into one row, across replies", () => {
  const built = build(asks, calls("read1", "grep1"), calls("read2", "edit1", "read3"), says);
  expect(outline(built)).toEqual(["message", "read1+grep1+read2", "edit1", "read3", "reply"]);
});

test("a call that was denied has its result, although it never started", () => {
  const { rows } = build(calls("shell1"), {
    type: "tool_finished",
    call: "shell1",
    outcome: "denied",
  });
  expect(rows).toMatchObject([{ calls: [{ result: { outcome: "denied" } }] }]);
});

test("a call is drawn as the tool that it reaches, with the arguments that it ran with", () => {
  const carried = { name: "read", arguments: { path: "a", offset: "2" } };
  const call = { id: "c", tool: "tool_call", arguments: JSON.stringify(carried) };
  const made = { type: "model_replied", reply: { parts: [{ kind: "call", call }] } };
  expect(build(made).rows).toMatchObject([
    { calls: [{ tool: "read", arguments: '{"path":"a","offset":"2"}' }] },
  ]);

  const started = { type: "tool_started", call: "c", tool: "read", input: { offset: 2 } };
  expect(build(made, started).rows).toMatchObject([
    { calls: [{ tool: "read", arguments: '{"offset":2}' }] },
  ]);
});

test("an answer leaves its receipt under its own call", () => {
  const asked = { type: "approval_requested", approval: "a", call: "shell1" };
  expect(build(calls("shell1"), asked).rows).toMatchObject([{ calls: [{ waiting: 1 }] }]);

  const built = build(calls("shell1", "shell2"), asked, {
    type: "answered",
    item: "a",
    answer: { kind: "allow" },
  });
  expect(outline(built)).toEqual(["shell1", "receipt", "shell2"]);
  expect(built.rows[0]).toMatchObject({ calls: [{ waiting: 0 }] });
});

test("a reply keeps the row in which it streamed", () => {
  const { next } = build(asks);
  expect(build(asks, { type: "message_queued" }, says).rows[1]?.key).toBe(next.key);
});

test("a page may begin in the middle of a call", () => {
  const built = build(
    { type: "answered", item: "a" },
    { type: "tool_finished", call: "gone" },
    says,
  );
  expect(outline(built)).toEqual(["reply"]);
});

test.each(['{"path": ', "null", "7", ""])("the arguments `%s` are taken as none", (text) => {
  expect(inputOf(text)).toEqual({});
});
