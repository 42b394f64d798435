import type { Query } from "@tanstack/react-query";
import { create } from "zustand";
import { coalesce } from "@/lib/coalesce";
import { queryClient, reread } from "./client";
import type { Session, Signal } from "./generated";
import { isBusy, rememberSession } from "./sessions";
import { type Cause, causesOf } from "./topics";
import { host } from "./transport";

type Listener = (signal: Signal) => void;

/** The least time between two reads of one query, for the causes that come at every step. */
const PAUSES_MS: Partial<Record<Cause, number>> = { log: 250, audit: 1000, usage: 2000 };
const listeners = new Set<Listener>();
const rereaders = new WeakMap<Query, Map<number, () => void>>();

export const useConnection = create<{ lost: boolean }>(() => ({ lost: false }));

/** Hears every signal, until the returned function is called. */
export function onSignal(listener: Listener): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

function rereadSoon(query: Query, pauseMs: number): void {
  const byPause = rereaders.get(query) ?? new Map<number, () => void>();
  const again =
    byPause.get(pauseMs) ??
    coalesce(() => reread({ queryKey: query.queryKey, exact: true }), pauseMs);
  byPause.set(pauseMs, again);
  rereaders.set(query, byPause);
  again();
}

/** Reads again the queries that have declared one of these causes. */
function outdate(happened: Cause[], concerns: (query: Query) => boolean = () => true): void {
  for (const query of queryClient.getQueryCache().getAll().filter(concerns)) {
    const causes = causesOf(query.queryKey[0], query.meta?.causes);
    const pauses = happened.filter((cause) => causes.includes(cause)).map((c) => PAUSES_MS[c] ?? 0);
    if (pauses.length > 0) rereadSoon(query, Math.min(...pauses));
  }
}

function sessionChanged(session: Session): void {
  rememberSession(session);
  // A turn is over for good only when its owner has let go, which comes after its last event.
  if (!isBusy(session)) outdate(["turns"]);
  const grown: unknown[] = [session.id];
  if (session.purpose?.kind === "child") grown.push(session.purpose.parent);
  outdate(["log"], ({ queryKey: [, input] }) => {
    const named = (input ?? {}) as { session?: unknown; owner?: unknown };
    return grown.includes(named.session) || grown.includes(named.owner);
  });
}

function receive(signal: Signal): void {
  for (const listener of listeners) listener(signal);
  if (signal.kind === "session") sessionChanged(signal.session);
  if (signal.kind !== "changed") return;
  // `sessions` stands for every log too, when signals were missed.
  outdate(signal.topics.includes("sessions") ? [...signal.topics, "log"] : signal.topics);
}

/** Keeps all that was read in step with the engine. */
export function followEngine(): void {
  host.subscribe(
    (signals) => signals.forEach(receive),
    (up) => useConnection.setState({ lost: !up }),
  );
  addEventListener("focus", () => outdate(["focus"]));
}
