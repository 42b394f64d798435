import type { Event } from "@/api/generated";
import type { Seq } from "@/api/log";
import type { EventOf } from "@/app/registry";

export type Entry = {
  event: Event;
  /** From 1. What came before the first turn is in turn 0. */
  turn: number;
  /** Which model request it answers, from 1. */
  step?: number;
};

/** A session's log, indexed. */
export type Trace = {
  entries: Entry[];
  bySeq: Map<Seq, Entry>;
  /** The events that the conversation consists of now. */
  current: Set<Seq>;
};

export function traceOf(events: Event[]): Trace {
  let [turn, steps] = [0, 0];
  const entries = events.map((event): Entry => {
    if (event.type === "turn_started") turn++;
    const asked = event.type === "model_replied" || event.type === "model_consulted";
    return { event, turn, step: asked ? ++steps : undefined };
  });
  const bySeq = new Map(entries.map((entry) => [entry.event.seq, entry]));
  const current = new Set<Seq>();
  for (const { seq } of lineTo(bySeq, events.at(-1)?.seq ?? 0)) current.add(seq);
  return { entries, bySeq, current };
}

/** An event and those that lead to it, newest first. */
export function* lineTo(bySeq: Trace["bySeq"], seq: Seq): Generator<Event> {
  for (let entry = bySeq.get(seq); entry; entry = bySeq.get(entry.event.parent)) yield entry.event;
}

export function latest<Type extends Event["type"]>(
  trace: Trace,
  seq: Seq,
  type: Type,
  matches: (event: EventOf<Type>) => boolean = () => true,
): EventOf<Type> | undefined {
  for (const event of lineTo(trace.bySeq, seq)) {
    if (event.type === type && matches(event as EventOf<Type>)) return event as EventOf<Type>;
  }
}

const SEEN_BY_THE_MODEL = new Set<Event["type"]>([
  "context_set",
  "user_message",
  "reminder",
  "model_replied",
  "tool_finished",
  "compacted",
]);

/** The step before a reply's on its line, and what entered the context between their requests. */
export function contextChange(
  trace: Trace,
  { seen }: EventOf<"model_replied">,
): { before?: EventOf<"model_replied">; added: Event[] } {
  const before = latest(trace, seen, "model_replied");
  const added: Event[] = [];
  for (const event of lineTo(trace.bySeq, seen)) {
    if (before && event.seq <= before.seen) break;
    if (SEEN_BY_THE_MODEL.has(event.type)) added.push(event);
  }
  return { before, added: added.reverse() };
}

const texts = new WeakMap<Event, string>();

function valuesOf(value: unknown): string {
  return typeof value === "object"
    ? Object.values(value ?? {})
        .map(valuesOf)
        .join("\n")
    : String(value);
}

/** Whether an event holds each of these words, given in lower case. */
export function holds(event: Event, words: string[]): boolean {
  const text = texts.get(event) ?? valuesOf({ ...event, session: "", time: "" }).toLowerCase();
  texts.set(event, text);
  return words.every((word) => text.includes(word));
}
