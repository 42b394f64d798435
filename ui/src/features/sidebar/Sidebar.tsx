import { FolderPlus, PanelLeft, Search, SquarePen } from "lucide-react";
import type { ReactNode } from "react";
import { LOCAL } from "@/api/machines";
import { useRemotes } from "@/api/remotes";
import { keysFor, runAction } from "@/app/actions";
import { toggleSidebar } from "@/app/layout";
import { IconButton } from "@/components/Button";
import { Keys } from "@/components/Tooltip";
import { chooseWorkspaceOn } from "@/features/workspaces/open";
import { MorePages, PageLinks } from "./PageLinks";
import { RemoteGroup } from "./RemoteGroup";
import { t } from "./strings";
import { Workspaces } from "./Workspaces";

export function Sidebar(): ReactNode {
  const remotes = useRemotes();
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
        <IconButton icon={FolderPlus} label={t("open")} onClick={() => chooseWorkspaceOn(LOCAL)} />
      </div>
      <div className="relative flex min-h-0 flex-1 flex-col gap-2 overflow-x-hidden overflow-y-auto px-2 pb-2">
        <Workspaces />
        {remotes.map((remote) => (
          <RemoteGroup key={remote.name} remote={remote} />
        ))}
      </div>
      <div className="flex flex-col gap-px p-2">
        <MorePages />
        <PageLinks place="bottom" />
      </div>
    </nav>
  );
}
