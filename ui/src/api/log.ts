import { useEffect, useMemo } from "react";
import { createStore, type StoreApi } from "zustand";
import { coalesce } from "@/lib/coalesce";
import { callOn } from "./client";
import type { Draft, Event, SessionId, Signal } from "./generated";
import { type Machine, useMachine } from "./machines";
import { onSignal } from "./signals";

const PAGE_EVENTS = 200;
const ENDS_DRAFT = new Set<Event["type"]>(["model_replied", "tool_finished", "turn_finished"]);

/** An event's number in its session's log. */
export type Seq = Event["seq"];

export type LogState = {
  /** The newest events, oldest first; absent until they are read. */
  events?: Event[];
  /** Whether older ones exist. */
  more: boolean;
  /** What streams after them. */
  draft?: Draft;
  error?: unknown;
};

/** The end of one session's log, kept in step with the engine by sequence number. */
export class Log {
  readonly store: StoreApi<LogState> = createStore<LogState>(() => ({ more: false }));
  /** The newest draft, which may be ahead of the events read so far. */
  private newest?: Draft;

  constructor(
    private readonly session: SessionId,
    private readonly machine: Machine,
  ) {}

  /** Reads and follows the log, until the returned function is called. */
  follow(): () => void {
    this.catchUp();
    this.readDraft();
    return onSignal((signal) => this.receive(signal), this.machine);
  }

  readonly catchUp = this.reader(async () => {
    const { session } = this;
    if (!this.store.getState().events) return this.readNewest();
    for (let more = true; more; ) {
      const page = await callOn(this.machine, "session/events", { session, after: this.lastSeq() });
      if (page.events.length === 0) return;
      // The conversation went back to an earlier point, so the events here are of another branch.
      if (page.events.some(({ type }) => type === "branched")) return this.readNewest();
      this.publish({ events: [...this.events(), ...page.events] });
      more = page.more;
    }
  });

  /** Reads the page before the event `before`, unless that is no longer the oldest one here. */
  async readOlder(before: number): Promise<void> {
    const page = await callOn(this.machine, "session/events", {
      session: this.session,
      before,
      limit: PAGE_EVENTS,
    });
    if (this.events()[0]?.seq !== before) return;
    this.publish({ events: [...page.events, ...this.events()], more: page.more });
  }

  private async readNewest(): Promise<void> {
    this.publish(
      await callOn(this.machine, "session/events", { session: this.session, limit: PAGE_EVENTS }),
    );
  }

  private readonly readDraft = this.reader(async () => {
    const known = this.newest;
    const draft = await callOn(this.machine, "session/draft", { session: this.session });
    // A signal that came meanwhile is at least as new.
    if (!draft || this.newest !== known) return;
    this.newest = draft;
    this.publish({});
  });

  private reader(read: () => Promise<void>): () => void {
    return coalesce(() => read().catch((error) => this.store.setState({ error })));
  }

  private receive(signal: Signal): void {
    if (signal.kind === "changed" && signal.topics.includes("sessions")) {
      this.catchUp();
      this.readDraft();
    } else if (signal.kind === "session" && signal.session.id === this.session) {
      if (signal.session.last_seq > this.lastSeq()) this.catchUp();
    } else if (signal.kind === "draft" && signal.session === this.session) {
      this.receiveDraft(signal.draft, signal.fresh);
    }
  }

  private receiveDraft(next: Draft, fresh: boolean): void {
    const known = this.newest;
    if (fresh) {
      this.newest = next;
    } else if (known?.after === next.after && known.revision + 1 === next.revision) {
      this.newest = {
        ...next,
        text: known.text + next.text,
        reasoning: known.reasoning + next.reasoning,
        output: known.output + next.output,
      };
    } else if (known?.after !== next.after || known.revision < next.revision) {
      this.readDraft();
    }
    this.publish({});
  }

  /** A draft shows from when the events before it are here, until the event that holds it is. */
  private publish(changes: Partial<LogState>): void {
    const state = { ...this.store.getState(), ...changes };
    const { events = [] } = state;
    const reached = this.newest && this.newest.after <= (events.at(-1)?.seq ?? 0);
    const draft = reached ? this.newest : state.draft;
    const ended = events.findLast(({ type }) => ENDS_DRAFT.has(type))?.seq ?? 0;
    const current = draft && draft.after >= ended ? draft : undefined;
    this.store.setState({ ...state, draft: current, error: undefined });
  }

  private events(): Event[] {
    return this.store.getState().events ?? [];
  }

  private lastSeq(): number {
    return this.events().at(-1)?.seq ?? 0;
  }
}

/** A session's log, followed for as long as the component is mounted. */
export function useLog(session: SessionId): Log {
  const machine = useMachine();
  const log = useMemo(() => new Log(session, machine), [session, machine]);
  useEffect(() => log.follow(), [log]);
  return log;
}
