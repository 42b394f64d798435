import { create } from "zustand";
import { useOperation } from "@/api/client";
import type { Session, SessionId } from "@/api/generated";
import { showPanel } from "@/app/layout";

/** The subagents that a session has launched, oldest first. */
export function useChildren(parent: SessionId): Session[] {
  const { data = [] } = useOperation("session/list", { owner: parent });
  return data.toSorted((a, b) => a.created.localeCompare(b.created));
}

/** For each session, the subagent whose transcript its panel shows. */
export const useChosen = create<Record<SessionId, SessionId>>(() => ({}));

export function showSubagent(top: SessionId, child: SessionId): void {
  useChosen.setState({ [top]: child });
  showPanel("subagents");
}
