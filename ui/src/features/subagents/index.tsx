import { CornerLeftUp, Network } from "lucide-react";
import type { ReactNode } from "react";
import type { SessionId } from "@/api/generated";
import { isBusy, titleOf, useSession } from "@/api/sessions";
import { showPanel } from "@/app/layout";
import { currentSession, navigate } from "@/app/navigation";
import type { Feature, SessionProps, ToolProps, ToolView } from "@/app/registry";
import { Button } from "@/components/Button";
import { deferred } from "@/components/deferred";
import { PageLink } from "@/components/Link";
import { Banner } from "@/components/States";
import { textArgument } from "@/features/tools/Bodies";
import { AgentPicker } from "./AgentPicker";
import { showSubagent, useChildren } from "./children";
import { t } from "./strings";

const Markdown = deferred(() => import("@/components/Markdown"), "Markdown");

function DelegationBody(props: ToolProps): ReactNode {
  const { session, child, result } = props;
  const show = (id: SessionId): void =>
    currentSession() === session.id ? showSubagent(session.id, id) : navigate("session", id);
  return (
    <>
      <p className="text-muted whitespace-pre-wrap wrap-anywhere">{textArgument(props, "task")}</p>
      {result && <Markdown text={result.output} />}
      <div className="empty:hidden">
        {child && <Button onClick={() => show(child)}>{t("show")}</Button>}
        {!child && result?.outcome === "error" && (
          <PageLink page="settings" param="subagents">
            {t("limits")}
          </PageLink>
        )}
      </div>
    </>
  );
}

const delegation: Omit<ToolView, "tool"> = {
  icon: Network,
  Body: DelegationBody,
  describe: (props) => ({
    verb: t(props.child ? "delegated" : "delegate"),
    object: [textArgument(props, "agent"), textArgument(props, "task")].filter(Boolean).join(": "),
  }),
};

function Working({ session }: SessionProps): ReactNode {
  const count = useChildren(session.id).filter(isBusy).length;
  return (
    count > 0 && (
      <Button
        variant="ghost"
        icon={Network}
        className="text-accent!"
        onClick={() => showPanel("subagents")}
      >
        {t("working", { count })}
      </Button>
    )
  );
}

function ParentBanner({ name, parent }: { name: string; parent: SessionId }): ReactNode {
  const title = titleOf(useSession(parent).data ?? { title: "" });
  const back = <Button onClick={() => navigate("session", parent)}>{t("back")}</Button>;
  return (
    <Banner icon={CornerLeftUp} action={back}>
      {t("banner", { name, title })}
    </Banner>
  );
}

export default {
  panels: [
    {
      id: "subagents",
      label: t("title"),
      order: 25,
      useShown: (session) => useChildren(session.id).length > 0,
      Component: deferred(() => import("./SubagentsPanel"), "SubagentsPanel"),
    },
  ],
  settings: [
    {
      id: "subagents",
      label: t("title"),
      icon: Network,
      order: 23,
      Component: deferred(() => import("./SubagentSettings"), "SubagentSettings"),
    },
  ],
  toolViews: ["delegate", "agent"].map((tool) => ({ tool, ...delegation })),
  sessionHeader: [{ id: "subagents", order: 70, Component: Working }],
  startOptions: [{ id: "agent", order: 5, Component: AgentPicker }],
  banners: [
    {
      id: "parent",
      order: 5,
      Component: ({ session: { purpose, agent } }) =>
        purpose?.kind === "child" && <ParentBanner name={agent ?? ""} parent={purpose.parent} />,
    },
  ],
} satisfies Feature;
