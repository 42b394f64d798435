import { type ReactNode, useDeferredValue } from "react";
import { useOperation } from "@/api/client";
import type { Session } from "@/api/generated";
import { LOCAL, useMachine } from "@/api/machines";
import { useSessions } from "@/api/sessions";
import { Loaded } from "@/components/States";
import { t } from "./strings";
import { WorkspaceGroup } from "./WorkspaceGroup";

/** So many workspaces can fill the sidebar. The others follow after its first frame. */
const FIRST = 2;

function byWorkspace(sessions: Session[]): Map<string, Session[]> {
  const groups = new Map<string, Session[]>();
  for (const session of sessions) {
    if (!groups.get(session.workspace)?.push(session)) groups.set(session.workspace, [session]);
  }
  return groups;
}

/** One machine's workspaces, with their sessions. */
export function Workspaces(): ReactNode {
  const machine = useMachine();
  const workspaces = useOperation("workspace/list", {});
  const sessions = byWorkspace(useSessions().data ?? []);
  const drawn = useDeferredValue(Number.POSITIVE_INFINITY, FIRST);
  // A remote's heading tells why it has not answered.
  if (machine !== LOCAL && !workspaces.data) return null;
  return (
    <Loaded query={workspaces}>
      {(list) =>
        list.length === 0 ? (
          <p className="px-2 py-1 text-muted">{t("none")}</p>
        ) : (
          list
            .slice(0, drawn)
            .map((workspace, index) => (
              <WorkspaceGroup
                key={workspace.path}
                workspace={workspace}
                sessions={sessions.get(workspace.path) ?? []}
                first={index < FIRST}
              />
            ))
        )
      }
    </Loaded>
  );
}
