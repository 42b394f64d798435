import { afterEach, beforeEach, expect, test, vi } from "vitest";
import type { Draft, Event, EventQuery, Signal } from "./generated";
import { Log } from "./log";

const engine = vi.hoisted(() => ({
  events: [] as Event[],
  draft: null as Draft | null,
  send: (_: Signal) => {},
}));

vi.mock("./signals", () => ({
  onSignal(listener: (signal: Signal) => void) {
    engine.send = listener;
    return () => {};
  },
}));

vi.mock("./client", () => ({
  async callOn(_machine: string, operation: string, { after, before, limit }: EventQuery) {
    if (operation === "session/draft") return engine.draft;
    const size = limit ?? 200;
    const all = engine.events.filter(({ seq }) => seq > (after ?? 0) && seq < (before ?? Infinity));
    return { events: after ? all.slice(0, size) : all.slice(-size), more: all.length > size };
  },
}));

let log: Log;
let unfollow: () => void;

const settle = (): Promise<void> => new Promise((resolve) => setTimeout(resolve));
const numbers = (): number[] => log.store.getState().events?.map(({ seq }) => seq) ?? [];
const shown = (): string | undefined => log.store.getState().draft?.text;

function append(type: Event["type"], count = 1): void {
  for (let left = count; left > 0; left--)
    engine.events.push({ type, seq: engine.events.length + 1 } as Event);
}

function signalGrowth(): Promise<void> {
  engine.send({ kind: "session", session: { id: "s", last_seq: engine.events.length } } as Signal);
  return settle();
}

function draft(after: number, revision: number, text: string): Draft {
  return { after, revision, text, reasoning: "", output: "", paused: null, retry_at: null };
}

function stream(next: Draft, fresh = false): void {
  engine.send({ kind: "draft", session: "s", fresh, draft: next });
}

beforeEach(async () => {
  Object.assign(engine, { events: [], draft: null });
  append("reminder", 300);
  log = new Log("s", "");
  unfollow = log.follow();
  await settle();
});

afterEach(() => unfollow());

test("opens on the newest page, and reads older ones once each", async () => {
  expect(numbers()[0]).toBe(101);
  await Promise.all([log.readOlder(101), log.readOlder(101)]);
  expect(numbers()).toEqual(engine.events.map(({ seq }) => seq));
  expect(log.store.getState().more).toBe(false);
});

test("misses no event that came while the connection was down", async () => {
  append("reminder", 450);
  engine.send({ kind: "changed", topics: ["sessions"] });
  await settle();
  expect(numbers()).toEqual(engine.events.slice(100).map(({ seq }) => seq));
});

test("reads the whole draft again when a piece of it was lost", async () => {
  stream(draft(300, 1, "One"), true);
  stream(draft(300, 2, " two"));
  expect(shown()).toBe("One two");

  engine.draft = draft(300, 4, "One two three four");
  stream(draft(300, 4, " four"));
  await settle();
  expect(shown()).toBe("One two three four");
});

test("finds the whole draft although pieces keep coming while it is read", async () => {
  engine.draft = draft(300, 7, "Seven so far");
  stream(draft(300, 7, " far"));
  stream(draft(300, 8, ", eight"));
  engine.draft = draft(300, 8, "Seven so far, eight");
  await settle();
  stream(draft(300, 9, ", nine"));
  expect(shown()).toBe("Seven so far, eight, nine");
});

test("keeps a draft on screen until the event that holds it has been read", async () => {
  stream(draft(300, 1, "First"), true);
  append("model_replied");
  stream(draft(301, 2, "Second"), true);
  expect(shown()).toBe("First");

  await signalGrowth();
  expect(shown()).toBe("Second");

  append("turn_finished");
  await signalGrowth();
  expect(shown()).toBeUndefined();
});

test("starts again from the newest page when the conversation branches", async () => {
  append("branched");
  await signalGrowth();
  expect(numbers()).toHaveLength(200);
  expect(numbers().at(-1)).toBe(301);
});
