import { Archive, PanelRight } from "lucide-react";
import type { ReactNode } from "react";
import { titleOf, useSession } from "@/api/sessions";
import { keysFor } from "@/app/actions";
import { togglePanel, usePanel } from "@/app/layout";
import { navigate } from "@/app/navigation";
import { contributions, type SessionProps } from "@/app/registry";
import { Slots } from "@/app/Slots";
import { Button, IconButton } from "@/components/Button";
import { PageHeader } from "@/components/Page";
import { Banner, EmptyState, Loaded } from "@/components/States";
import { common } from "@/lib/strings";
import { baseName } from "@/lib/text";
import { restoreSession, shelfOf } from "./archive";
import { Conversation } from "./Conversation";
import { SessionMenu } from "./SessionMenu";
import { SidePanel } from "./SidePanel";
import { t } from "./strings";

export function SessionPage({ param = "" }: { param?: string }): ReactNode {
  const query = useSession(param);
  if (query.error?.code === "not_found") {
    const home = <Button onClick={() => navigate("home")}>{common("home")}</Button>;
    return <EmptyState action={home}>{query.error.message}</EmptyState>;
  }
  return (
    <Loaded query={query}>{(session) => <SessionView key={session.id} session={session} />}</Loaded>
  );
}

function SessionView({ session }: SessionProps): ReactNode {
  const panel = usePanel();
  const shelf = shelfOf(session);
  return (
    <div className="relative flex min-h-0 flex-1">
      <div inert={panel.open && panel.floats} className="flex min-w-0 flex-1 flex-col">
        <PageHeader title={titleOf(session)}>
          <span
            title={session.workspace}
            className="max-w-40 shrink-0 truncate text-muted max-sm:hidden"
          >
            {baseName(session.workspace)}
          </span>
          <Slots of={contributions("sessionHeader")} with={{ session }} />
          <span className="ml-auto flex gap-0.5">
            <SessionMenu session={session} />
            {(panel.floats || !panel.open) && (
              <IconButton
                icon={PanelRight}
                label={t("panel-show")}
                keys={keysFor("panel.toggle")}
                onClick={togglePanel}
              />
            )}
          </span>
        </PageHeader>
        {shelf && (
          <Banner
            icon={Archive}
            action={<Button onClick={() => restoreSession(session)}>{t("restore")}</Button>}
          >
            {t(`${shelf}-banner`)}
          </Banner>
        )}
        <Slots of={contributions("banners")} with={{ session }} />
        <Conversation session={session} />
      </div>
      <SidePanel session={session} />
    </div>
  );
}
