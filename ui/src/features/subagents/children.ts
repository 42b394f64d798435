import { useOperation } from "@/api/client";
import type { Session, SessionId } from "@/api/generated";

/** The subagents that a session has launched, oldest first. */
export function useChildren(parent: SessionId): Session[] {
  const { data = [] } = useOperation("session/list", { owner: parent });
  return data.toSorted((a, b) => a.created.localeCompare(b.created));
}
