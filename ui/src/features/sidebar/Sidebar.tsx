import { FolderPlus, PanelLeft, Search, SquarePen } from "lucide-react";
import { type ReactNode, useDeferredValue } from "react";
import { useOperation } from "@/api/client";
import type { Session } from "@/api/generated";
import { useSessions } from "@/api/sessions";
import { keysFor, runAction } from "@/app/actions";
import { toggleSidebar } from "@/app/layout";
import { IconButton } from "@/components/Button";
import { Loaded } from "@/components/States";
import { Keys } from "@/components/Tooltip";
import { chooseWorkspace } from "@/features/workspaces/open";
import { MorePages, PageLinks } from "./PageLinks";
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

export function Sidebar(): ReactNode {
  const workspaces = useOperation("workspace/list", {});
  const sessions = byWorkspace(useSessions().data ?? []);
  const drawn = useDeferredValue(Number.POSITIVE_INFINITY, FIRST);
  const paletteKeys = keysFor("palette.open");
  return (
    <nav aria-label={t("title")} className="flex min-h-0 flex-1 flex-col">
      <div className="flex h-11 shrink-0 items-center gap-0.5 pr-2.5 pl-4">
        <span className="flex-1 text-prose font-semibold tracking-tight">{t("product")}</span>
        <IconButton
          icon={PanelLeft}
          label={t("hide")}
          keys={keysFor("sidebar.toggle")}
          onClick={toggleSidebar}
        />
        <IconButton
          icon={SquarePen}
          label={t("new")}
          keys={keysFor("session.new")}
          onClick={() => runAction("session.new")}
        />
      </div>
      <div className="flex flex-col gap-px px-2">
        <button type="button" className="nav-row" onClick={() => runAction("palette.open")}>
          <Search className="text-muted" />
          <span className="flex-1">{t("search")}</span>
          {paletteKeys && <Keys keys={paletteKeys} />}
        </button>
        <PageLinks place="top" />
      </div>
      <div className="mt-3 flex h-7 shrink-0 items-center pr-2.5 pl-4">
        <h2 className="flex-1 text-detail font-medium text-muted">{t("workspaces")}</h2>
        <IconButton icon={FolderPlus} label={t("open")} onClick={chooseWorkspace} />
      </div>
      <div className="relative flex min-h-0 flex-1 flex-col gap-2 overflow-x-hidden overflow-y-auto px-2 pb-2">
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
      </div>
      <div className="flex flex-col gap-px p-2">
        <MorePages />
        <PageLinks place="bottom" />
      </div>
    </nav>
  );
}
