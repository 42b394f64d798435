import type { Query } from "@tanstack/react-query";
import { create } from "zustand";
import { coalesce } from "@/lib/coalesce";
import { reread } from "./client";
import type { Session, Signal } from "./generated";
import { cacheOf, knownMachines, LOCAL, type Machine, shownMachine } from "./machines";
import { isBusy, rememberSession } from "./sessions";
import { type Cause, causesOf, EVERY_TOPIC } from "./topics";
import { host } from "./transport";

type Listener = (signal: Signal) => void;

/** The least time between two reads of one query, for the causes that come at every step. */
const PAUSES_MS: Partial<Record<Cause, number>> = { log: 250, audit: 1000, usage: 2000 };
const listeners = new Map<Listener, Machine>();
const rereaders = new WeakMap<Query, Map<number, () => void>>();

export const useConnection = create<{ lost: boolean }>(() => ({ lost: false }));

/** Hears every signal of one machine, until the returned function is called. */
export function onSignal(listener: Listener, machine = shownMachine()): () => void {
  listeners.set(listener, machine);
  return () => listeners.delete(listener);
}

function rereadSoon(machine: Machine, query: Query, pauseMs: number): void {
  const byPause = rereaders.get(query) ?? new Map<number, () => void>();
  const again =
    byPause.get(pauseMs) ??
    coalesce(() => reread({ queryKey: query.queryKey, exact: true }, machine), pauseMs);
  byPause.set(pauseMs, again);
  rereaders.set(query, byPause);
  again();
}

/** Reads again the queries that have declared one of these causes. */
function outdate(
  machine: Machine,
  happened: Cause[],
  concerns: (query: Query) => boolean = () => true,
): void {
  for (const query of cacheOf(machine).getQueryCache().getAll().filter(concerns)) {
    const causes = causesOf(query.queryKey[0], query.meta?.causes);
    const pauses = happened.filter((cause) => causes.includes(cause)).map((c) => PAUSES_MS[c] ?? 0);
    if (pauses.length > 0) rereadSoon(machine, query, Math.min(...pauses));
  }
}

function sessionChanged(machine: Machine, session: Session): void {
  rememberSession(session, machine);
  // A turn is over for good only when its owner has let go, which comes after its last event.
  if (!isBusy(session)) outdate(machine, ["turns"]);
  const grown: unknown[] = [session.id];
  if (session.purpose?.kind === "child") grown.push(session.purpose.parent);
  outdate(machine, ["log"], ({ queryKey: [, input] }) => {
    const named = (input ?? {}) as { session?: unknown; owner?: unknown };
    return grown.includes(named.session) || grown.includes(named.owner);
  });
}

function receive(machine: Machine, signal: Signal): void {
  if (signal.kind === "remote") {
    for (const theirs of signal.signals) receive(signal.remote, theirs);
    return;
  }
  for (const [listener, heard] of listeners) if (heard === machine) listener(signal);
  if (signal.kind === "session") sessionChanged(machine, signal.session);
  if (signal.kind !== "changed") return;
  // `sessions` stands for every log too, when signals were missed.
  outdate(machine, signal.topics.includes("sessions") ? [...signal.topics, "log"] : signal.topics);
}

/** A remote's signals come through this machine's engine, so whoever missed these missed those. */
function receiveLocal(signal: Signal): void {
  const wereMissed =
    signal.kind === "changed" && EVERY_TOPIC.every((topic) => signal.topics.includes(topic));
  for (const machine of wereMissed ? knownMachines() : [LOCAL]) receive(machine, signal);
}

/** Keeps all that was read in step with the engines. */
export function followEngine(): void {
  host.subscribe(
    (signals) => signals.forEach(receiveLocal),
    (up) => useConnection.setState({ lost: !up }),
  );
  addEventListener("focus", () => {
    for (const machine of knownMachines()) outdate(machine, ["focus"]);
  });
}
