import { type ReactNode, useState } from "react";
import { useOperation } from "@/api/client";
import { Segmented } from "@/components/Form";
import { PageBody, Toolbar } from "@/components/Page";
import { Loaded } from "@/components/States";
import { WorkspacePage } from "@/components/WorkspacePage";
import { ChatApi } from "./ChatApi";
import { Hooks } from "./Hooks";
import { Notifications } from "./Notifications";
import { ExternalAgents, LanguageServers } from "./Programs";
import { Servers } from "./Servers";
import { t } from "./strings";
import { Unapproved } from "./Unapproved";
import { Web } from "./Web";

const TABS = ["servers", "web", "programs", "events", "chat"] as const;

export function ConnectorsPage({ param }: { param?: string }): ReactNode {
  return (
    <WorkspacePage page="connectors" param={param} title={t("title")}>
      {({ path }) => <Tabs workspace={path} />}
    </WorkspacePage>
  );
}

function Tabs({ workspace }: { workspace: string }): ReactNode {
  const [tab, setTab] = useState<(typeof TABS)[number]>("servers");
  const query = useOperation("connector/list", { workspace }, { staleTime: 0 });
  return (
    <>
      <Toolbar>
        <Segmented
          label={t("title")}
          value={tab}
          choices={TABS.map((value) => ({ value, label: t(`tab-${value}`) }))}
          onChange={setTab}
        />
      </Toolbar>
      <Loaded query={query}>
        {(all) => (
          <PageBody key={tab}>
            {(tab === "servers" || tab === "events") && (
              <Unapproved workspace={workspace} all={all} />
            )}
            {tab === "servers" && <Servers workspace={workspace} connectors={all.connectors} />}
            {tab === "web" && <Web />}
            {tab === "programs" && <LanguageServers servers={all.language_servers} />}
            {tab === "programs" && <ExternalAgents workspace={workspace} />}
            {tab === "events" && <Hooks hooks={all.hooks} />}
            {tab === "events" && <Notifications />}
            {tab === "chat" && <ChatApi workspace={workspace} />}
          </PageBody>
        )}
      </Loaded>
    </>
  );
}
