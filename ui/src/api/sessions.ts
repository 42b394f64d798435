import type { UseQueryResult } from "@tanstack/react-query";
import { common } from "@/lib/strings";
import { act, queryClient, useOperation } from "./client";
import type { ApiError } from "./error";
import type { Session, SessionChanges, SessionId, SessionQuery } from "./generated";

const OPEN: SessionQuery = { archived: false };
const OPEN_KEY = ["session/list", OPEN];

/** The person's own sessions that are not archived: the pinned ones first, then by position. */
export function useSessions(): UseQueryResult<Session[], ApiError> {
  return useOperation("session/list", OPEN);
}

export function useSession(session: SessionId): UseQueryResult<Session, ApiError> {
  return useOperation("session/get", { session }, { placeholderData: () => knownSession(session) });
}

export function knownSessions(): Session[] {
  return queryClient.getQueryData<Session[]>(OPEN_KEY) ?? [];
}

/** A session as it was last heard of, without asking the engine. */
export function knownSession(session: SessionId): Session | undefined {
  return (
    queryClient.getQueryData<Session>(["session/get", { session }]) ??
    knownSessions().find(({ id }) => id === session)
  );
}

export function rememberSession(session: Session): void {
  if ((knownSession(session.id)?.last_seq ?? 0) > session.last_seq) return;
  queryClient.setQueryData(["session/get", { session: session.id }], session);
  queryClient.setQueryData<Session[]>(OPEN_KEY, (sessions) => {
    const others = sessions?.filter(({ id }) => id !== session.id);
    const listed = session.purpose.kind === "person" && !session.archived && !session.deleted;
    if (!others || !listed) return others;
    return [...others, session].sort(
      (a, b) => Number(b.pinned) - Number(a.pinned) || b.position - a.position,
    );
  });
}

export function updateSession(session: SessionId, changes: SessionChanges): void {
  void act("session/update", { session, changes });
}

/** Gives a session the place of another. The list shows it at once, so a dragged row stays put. */
export function moveSession(session: SessionId, to: SessionId): void {
  const sessions = knownSessions();
  const [from, place] = [session, to].map((wanted) =>
    sessions.findIndex(({ id }) => id === wanted),
  );
  const moved = sessions[from ?? -1];
  if (moved && from !== undefined && place !== undefined) {
    queryClient.setQueryData(OPEN_KEY, sessions.toSpliced(from, 1).toSpliced(place, 0, moved));
  }
  void act("session/move", { session, to });
}

export function titleOf(session: Pick<Session, "title">): string {
  return session.title || common("untitled");
}

/** Where a session works: its worktree, or else its workspace. */
export function folderOf(session: Session): string {
  return session.checkout?.folder ?? session.workspace;
}

/** Whether a turn is under way, so that a message steers it and Stop ends it. */
export function isBusy(session: Session | undefined): boolean {
  return session?.status === "running" || session?.status === "waiting";
}
