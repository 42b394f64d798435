import type { ReactNode } from "react";
import { useOperation } from "@/api/client";
import type { Workspace } from "@/api/generated";
import { Button } from "@/components/Button";
import { Segmented } from "@/components/Form";
import { Toolbar } from "@/components/Page";
import { Banner } from "@/components/States";
import { WorkspacePage } from "@/components/WorkspacePage";
import { askTrust } from "@/features/workspaces/TrustDialog";
import { Graph } from "./Graph";
import { Health } from "./Health";
import { Library } from "./Library";
import { Memories } from "./Memories";
import { openSetUp } from "./SetUpDialog";
import { t } from "./strings";
import { TABS, useView } from "./view";

const VIEWS = { library: Library, graph: Graph, memory: Memories, health: Health };

export function KnowledgePage({ param }: { param?: string }): ReactNode {
  return (
    <WorkspacePage page="knowledge" param={param} title={t("title")}>
      {(workspace) => <Project workspace={workspace} />}
    </WorkspacePage>
  );
}

function Project({ workspace }: { workspace: Workspace }): ReactNode {
  const tab = useView((view) => view.tab);
  const memories = useOperation("memory/list", { workspace: workspace.path }).data ?? [];
  const count = memories.filter(({ status }) => status === "candidate").length;
  const View = VIEWS[tab];
  return (
    <>
      {!workspace.trusted && (
        <Banner action={<Button onClick={() => askTrust(workspace)}>{t("trust")}</Button>}>
          {t("untrusted")}
        </Banner>
      )}
      <Toolbar>
        <Segmented
          label={t("title")}
          value={tab}
          choices={TABS.map((value) => ({
            value,
            label: value === "memory" && count > 0 ? t("tab-review", { count }) : t(`tab-${value}`),
          }))}
          onChange={(next) => useView.setState({ tab: next })}
        />
        <Button variant="ghost" onClick={() => openSetUp(workspace.path)}>
          {t("set-up-open")}
        </Button>
      </Toolbar>
      <View workspace={workspace.path} />
    </>
  );
}
