import { FolderPlus, Server } from "lucide-react";
import type { ReactNode } from "react";
import type { RemoteHost } from "@/api/generated";
import { IconButton } from "@/components/Button";
import { OnMachine } from "@/components/OnMachine";
import { Boundary } from "@/components/States";
import { connectTo } from "@/features/remotes/dialogs";
import { LinkBadge } from "@/features/remotes/LinkBadge";
import { chooseWorkspaceOn } from "@/features/workspaces/open";
import { t } from "./strings";
import { Workspaces } from "./Workspaces";

export function RemoteGroup({ remote: { name, state } }: { remote: RemoteHost }): ReactNode {
  return (
    <section aria-label={name} className="flex flex-col gap-2">
      <div className="mt-1 -mb-2 flex h-7 shrink-0 items-center gap-1.5 pr-0.5 pl-2 text-muted">
        <Server className="size-3.5" />
        <h2 className="min-w-0 flex-1 truncate text-detail font-medium">{name}</h2>
        {state.kind === "connected" ? (
          <IconButton
            icon={FolderPlus}
            label={t("open-on", { name })}
            onClick={() => chooseWorkspaceOn(name)}
          />
        ) : (
          <button type="button" className="rounded-control" onClick={() => connectTo(name)}>
            <LinkBadge state={state} />
          </button>
        )}
      </div>
      <OnMachine machine={name}>
        <Boundary>
          <Workspaces />
        </Boundary>
      </OnMachine>
    </section>
  );
}
