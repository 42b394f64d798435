import { type QueryFunctionContext, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { toastError } from "@/components/Toasts";
import { common } from "@/lib/strings";
import { act, callOn, change } from "./client";
import type { ApiError } from "./error";
import type { Session, SessionChanges, SessionId, SessionQuery } from "./generated";
import { cacheOf, type Machine, machineOf, shownMachine, useMachine } from "./machines";

const OPEN: SessionQuery = { archived: false };
const OPEN_KEY = ["session/list", OPEN];

/** For each read under way, the sessions heard of since it began. */
const reads = new Map<Session[], Machine>();

/** An answer can arrive after a newer signal, and must not take its place. */
async function readWithNews<Answer>(
  machine: Machine,
  read: Promise<Answer>,
  update: (answer: Answer, session: Session) => Answer,
): Promise<Answer> {
  const heard: Session[] = [];
  reads.set(heard, machine);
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
  queryFn({ client }: QueryFunctionContext): Promise<Session[]> {
    const machine = machineOf(client);
    return readWithNews(machine, callOn(machine, "session/list", OPEN), listWith);
  },
};

/** The person's own sessions that are not archived: the pinned ones first, then by position. */
export function useSessions(): UseQueryResult<Session[], ApiError> {
  return useQuery(sessionsQuery);
}

export function lastUsed(sessions: Session[]): Session | undefined {
  return sessions.reduce((a, b) => (a && a.updated >= b.updated ? a : b), sessions[0]);
}

export function useSession(session: SessionId): UseQueryResult<Session, ApiError> {
  const machine = useMachine();
  return useQuery({
    queryKey: ["session/get", { session }],
    queryFn: () => readWithNews(machine, callOn(machine, "session/get", { session }), newer),
    placeholderData: () => knownSession(session, machine),
  });
}

export function knownSessions(machine = shownMachine()): Session[] {
  return cacheOf(machine).getQueryData<Session[]>(OPEN_KEY) ?? [];
}

/** A session as it was last heard of, without asking the engine. */
export function knownSession(session: SessionId, machine = shownMachine()): Session | undefined {
  return (
    cacheOf(machine).getQueryData<Session>(["session/get", { session }]) ??
    knownSessions(machine).find(({ id }) => id === session)
  );
}

export function rememberSession(session: Session, machine = shownMachine()): void {
  if ((knownSession(session.id, machine)?.last_seq ?? 0) > session.last_seq) return;
  const cache = cacheOf(machine);
  cache.setQueryData(["session/get", { session: session.id }], session);
  cache.setQueryData<Session[]>(OPEN_KEY, (all) => all && listWith(all, session));
  for (const [heard, reader] of reads) if (reader === machine) heard.push(session);
}

export function updateSession(session: SessionId, changes: SessionChanges): void {
  void act("session/update", { session, changes });
}

/** Gives a session the place of another. The list shows it at once, so a dragged row stays put. */
export function moveSession(session: SessionId, to: SessionId, machine = shownMachine()): void {
  const sessions = knownSessions(machine);
  const [from, place] = [session, to].map((wanted) =>
    sessions.findIndex(({ id }) => id === wanted),
  );
  const moved = sessions[from ?? -1];
  if (moved && from !== undefined && place !== undefined) {
    cacheOf(machine).setQueryData(OPEN_KEY, sessions.toSpliced(from, 1).toSpliced(place, 0, moved));
  }
  change("session/move", { session, to }, machine).catch(toastError);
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
