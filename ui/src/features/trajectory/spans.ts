import type { Event } from "@/api/generated";
import type { Seq } from "@/api/log";

/** Where two overlap, as when a command asks for a host, the later one here counts. */
const LANES = ["own", "waiting", "decoding", "tools", "approvals"] as const;
export type Lane = (typeof LANES)[number];

/** In milliseconds. `seq` is the event that tells of it. */
export type Span = { lane: Lane; start: number; end: number; seq: Seq };

export type Timeline = {
  /** In order, without gaps or overlaps. The time between turns is left out. */
  spans: Span[];
  /** Where each turn starts. */
  turns: number[];
  length: number;
  totals: Record<Lane, number>;
};

const ENDINGS: Event["type"][] = ["stop_requested", "files_changed", "turn_finished"];

const timeOf = ({ time }: Event): number => Date.parse(time);

/** Each turn's events, without those that can come long after a crash cut it off. */
function turnsOf(events: Event[]): Event[][] {
  const turns: Event[][] = [];
  let open: Event[] | undefined;
  for (const event of events) {
    if (event.type === "turn_started") {
      open = [];
      turns.push(open);
    }
    if (event.type !== "session_updated" && event.type !== "message_queued") open?.push(event);
    if (event.type === "turn_finished") open = undefined;
  }
  return turns;
}

/** What a turn is known to have waited for, by the clock. What has no answer yet lasts to `present`. */
function waitsOf(turn: Event[], present: number): Span[] {
  const spans: Span[] = [];
  const started = new Map<string, number>();
  const asked = new Map<string, Event>();
  /** Since when a request may have been under way, and whether an attempt at it has failed. */
  let [since, retried] = [0, false];
  const last = turn.at(-1) as Event;
  const unanswered =
    last.type === "turn_finished" && ["failed", "interrupted"].includes(last.status);

  for (const event of turn) {
    const end = timeOf(event);
    const add = (lane: Lane, start: number, until = end) =>
      spans.push({ lane, start, end: until, seq: event.seq });
    switch (event.type) {
      case "notice":
        if (event.kind === "retry" || event.kind === "switch") {
          add("waiting", since);
          [since, retried] = [end, true];
        }
        continue;
      case "model_replied":
      case "model_consulted": {
        const { duration_ms, first_token_ms } = event.reply;
        const sent = end - duration_ms;
        const first = sent + (first_token_ms ?? duration_ms);
        add("waiting", retried ? since : sent, first);
        add("decoding", first);
        break;
      }
      case "tool_started":
        started.set(event.call, end);
        break;
      case "tool_finished": {
        const start = started.get(event.call);
        if (start !== undefined) add("tools", start, start + event.duration_ms);
        break;
      }
      case "approval_requested":
        asked.set(event.approval, event);
        break;
      case "question_asked":
        asked.set(event.question, event);
        break;
      case "outcome_asked":
        asked.set(event.item, event);
        break;
      case "answered": {
        const request = asked.get(event.item);
        if (request) add("approvals", timeOf(request));
        asked.delete(event.item);
        break;
      }
      default:
        // A request that failed or was stopped leaves no reply to time it by.
        if (unanswered && ENDINGS.includes(event.type) && asked.size === 0) add("waiting", since);
    }
    [since, retried] = [end, false];
  }
  for (const request of asked.values())
    spans.push({ lane: "approvals", start: timeOf(request), end: present, seq: request.seq });
  return spans;
}

/** Cuts `whole` into spans that do not overlap. What none of `waits` covers keeps its lane. */
function partition(whole: Span, waits: Span[]): Span[] {
  const within = (time: number): number => Math.min(whole.end, Math.max(whole.start, time));
  const times = [whole, ...waits].flatMap(({ start, end }) => [within(start), within(end)]);
  const cuts = [...new Set(times)].sort((a, b) => a - b);
  const places = new Map(cuts.map((time, index) => [time, index]));
  const owners = cuts.slice(1).map(() => whole);
  for (const wait of waits.toSorted((a, b) => LANES.indexOf(a.lane) - LANES.indexOf(b.lane))) {
    owners.fill(wait, places.get(within(wait.start)), places.get(within(wait.end)));
  }
  return owners.map((owner, index) => ({
    ...owner,
    start: cuts[index] as number,
    end: cuts[index + 1] as number,
  }));
}

/**
 * Accounts for every millisecond of every turn. Tiller's own time is what nothing else explains.
 * `now` is given while the last turn waits for a person.
 */
export function timelineOf(events: Event[], now = 0): Timeline {
  const totals = { own: 0, waiting: 0, decoding: 0, tools: 0, approvals: 0 };
  const timeline: Timeline = { spans: [], turns: [], length: 0, totals };
  const turns = turnsOf(events);
  for (const turn of turns) {
    const [first, last] = [turn[0], turn.at(-1)] as [Event, Event];
    const start = timeOf(first);
    const goesOn = turn === turns.at(-1) && last.type !== "turn_finished";
    const end = Math.max(start, timeOf(last), goesOn ? now : 0);
    const whole: Span = { lane: "own", start, end, seq: first.seq };
    const shift = timeline.length - start;
    for (const span of partition(whole, waitsOf(turn, end))) {
      timeline.spans.push({ ...span, start: span.start + shift, end: span.end + shift });
      totals[span.lane] += span.end - span.start;
    }
    timeline.turns.push(timeline.length);
    timeline.length += end - start;
  }
  return timeline;
}
