import type { Query } from "@tanstack/react-query";
import { create } from "zustand";
import { coalesce } from "@/lib/coalesce";
import { refresh, reread } from "./client";
import type { Session, SessionId, Signal } from "./generated";
import { rememberSession } from "./sessions";
import { host } from "./transport";

type Listener = (signal: Signal) => void;

const REREAD_PAUSE_MS = 250;
const listeners = new Set<Listener>();
const grown = new Set<SessionId>();
const waiting = new Map<SessionId, number>();

export const useConnection = create<{ lost: boolean }>(() => ({ lost: false }));

/** Hears every signal, until the returned function is called. */
export function onSignal(listener: Listener): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

const rereadGrown = coalesce(() => {
  const sessions = new Set<unknown>(grown);
  grown.clear();
  const predicate = ({ queryKey: [name, input], meta }: Query): boolean => {
    const { session, owner } = (input ?? {}) as { session?: unknown; owner?: unknown };
    const named = name !== "session/get" && (sessions.has(session) || sessions.has(owner));
    return named || meta?.live === true;
  };
  return reread({ predicate });
}, REREAD_PAUSE_MS);

const rereadInbox = coalesce(() => reread({ queryKey: ["inbox/list"] }));
const rereadAll = coalesce(refresh);

function sessionChanged(session: Session): void {
  rememberSession(session);
  grown.add(session.id);
  if (session.purpose?.kind === "child") grown.add(session.purpose.parent);
  rereadGrown();
  if (session.waiting > 0 || waiting.get(session.id) !== 0) rereadInbox();
  waiting.set(session.id, session.waiting);
}

function receive(signal: Signal): void {
  for (const listener of listeners) listener(signal);
  if (signal.kind === "session") sessionChanged(signal.session);
  if (signal.kind === "refresh") rereadAll();
}

/** Keeps all that was read in step with the engine. */
export function followEngine(): void {
  host.subscribe(
    (signals) => signals.forEach(receive),
    (up) => useConnection.setState({ lost: !up }),
  );
}
