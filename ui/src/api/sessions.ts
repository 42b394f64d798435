import type { UseQueryResult } from "@tanstack/react-query";
import { common } from "@/lib/strings";
import { act, queryClient, useOperation } from "./client";
import type { ApiError } from "./error";
import type { Session, SessionChanges, SessionId, SessionQuery } from "./generated";

const OPEN: SessionQuery = { archived: false };
const OPEN_KEY = ["session/list", OPEN];

/** The sessions that are not archived: the pinned ones first, then by position. */
export function useSessions(): UseQueryResult<Session[], ApiError> {
  return useOperation("session/list", OPEN);
}

export function useSession(session: SessionId): UseQueryResult<Session, ApiError> {
  return useOperation("session/get", { session }, { placeholderData: () => knownSession(session) });
}

/** A session as it was last heard of, without asking the engine. */
export function knownSession(session: SessionId): Session | undefined {
  return (
    queryClient.getQueryData<Session>(["session/get", { session }]) ??
    queryClient.getQueryData<Session[]>(OPEN_KEY)?.find(({ id }) => id === session)
  );
}

export function rememberSession(session: Session): void {
  queryClient.setQueryData<Session>(["session/get", { session: session.id }], (known) =>
    known && known.last_seq > session.last_seq ? known : session,
  );
  queryClient.setQueryData<Session[]>(OPEN_KEY, (sessions) => {
    const others = sessions?.filter(({ id }) => id !== session.id);
    if (!others || session.archived) return others;
    return [...others, session].sort(
      (a, b) => Number(b.pinned) - Number(a.pinned) || b.position - a.position,
    );
  });
}

export function updateSession(session: SessionId, changes: SessionChanges): void {
  void act("session/update", { session, changes });
}

export function titleOf(session: Session): string {
  return session.title || common("untitled");
}

/** Whether a turn is under way, so that a message steers it and Stop ends it. */
export function isBusy(session: Session | undefined): boolean {
  return session?.status === "running" || session?.status === "waiting";
}
