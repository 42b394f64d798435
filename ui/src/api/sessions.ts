import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { common } from "@/lib/strings";
import { act, call, queryClient } from "./client";
import type { ApiError } from "./error";
import type { Session, SessionChanges, SessionId, SessionQuery } from "./generated";

const OPEN: SessionQuery = { archived: false };
const OPEN_KEY = ["session/list", OPEN];

/** For each read under way, the sessions heard of since it began. */
const reads = new Set<Session[]>();

/** An answer can arrive after a newer signal, and must not take its place. */
async function readWithNews<Answer>(
  read: Promise<Answer>,
  update: (answer: Answer, session: Session) => Answer,
): Promise<Answer> {
  const heard: Session[] = [];
  reads.add(heard);
  const answer = await read.finally(() => reads.delete(heard));
  return heard.reduce(update, answer);
}

function newer(known: Session, heard: Session): Session {
  return known.id === heard.id && heard.last_seq >= known.last_seq ? heard : known;
}

function listWith(sessions: Session[], heard: Session): Session[] {
  const session = newer(sessions.find(({ id }) => id === heard.id) ?? heard, heard);
  const others = sessions.filter(({ id }) => id !== session.id);
  if (!isPersons(session) || session.archived || session.deleted) return others;
  return [...others, session].sort(
    (a, b) => Number(b.pinned) - Number(a.pinned) || b.position - a.position,
  );
}

export const sessionsQuery = {
  queryKey: OPEN_KEY,
  queryFn: () => readWithNews(call("session/list", OPEN), listWith),
};

/** The person's own sessions that are not archived: the pinned ones first, then by position. */
export function useSessions(): UseQueryResult<Session[], ApiError> {
  return useQuery(sessionsQuery);
}

export function lastUsed(sessions: Session[]): Session | undefined {
  return sessions.reduce((a, b) => (a && a.updated >= b.updated ? a : b), sessions[0]);
}

export function useSession(session: SessionId): UseQueryResult<Session, ApiError> {
  return useQuery({
    queryKey: ["session/get", { session }],
    queryFn: () => readWithNews(call("session/get", { session }), newer),
    placeholderData: () => knownSession(session),
  });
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
  queryClient.setQueryData<Session[]>(OPEN_KEY, (all) => all && listWith(all, session));
  for (const heard of reads) heard.push(session);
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

/** Whether a person started it, rather than an agent, a bot or a task. */
export function isPersons({ purpose }: Session): boolean {
  return (purpose?.kind ?? "person") === "person";
}

/** Whether a turn is under way, so that a message steers it and Stop ends it. */
export function isBusy(session: Session | undefined): boolean {
  return session?.status === "running" || session?.status === "waiting";
}
