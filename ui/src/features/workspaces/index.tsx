import { FolderMinus, FolderPlus, ShieldQuestion } from "lucide-react";
import type { ReactNode } from "react";
import { act } from "@/api/client";
import type { Workspace } from "@/api/generated";
import type { Feature } from "@/app/registry";
import { MenuItem, MenuSeparator } from "@/components/Menu";
import { chooseWorkspace } from "./open";
import { t } from "./strings";
import { askTrust } from "./TrustDialog";
import { WorkspaceBanner } from "./WorkspaceBanner";

function TrustItem({ workspace }: { workspace: Workspace }): ReactNode {
  if (workspace.missing) return null;
  return (
    <MenuItem icon={ShieldQuestion} onSelect={() => askTrust(workspace)}>
      {t(workspace.trusted ? "trust-menu-trusted" : "trust-menu-untrusted")}
    </MenuItem>
  );
}

function CloseItem({ workspace }: { workspace: Workspace }): ReactNode {
  return (
    <>
      <MenuSeparator />
      <MenuItem
        icon={FolderMinus}
        hint={t("close-hint")}
        onSelect={() => act("workspace/close", { workspace: workspace.path })}
      >
        {t("close")}
      </MenuItem>
    </>
  );
}

export default {
  banners: [{ id: "workspace", order: 10, Component: WorkspaceBanner }],
  workspaceMenu: [
    { id: "trust", order: 10, Component: TrustItem },
    { id: "close", Component: CloseItem },
  ],
  actions: [
    { id: "workspace.open", label: t("open"), icon: FolderPlus, order: 20, run: chooseWorkspace },
  ],
} satisfies Feature;
