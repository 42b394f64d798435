import { Maximize2 } from "lucide-react";
import type { ReactNode } from "react";
import type { Session, SessionId } from "@/api/generated";
import { titleOf, useSession } from "@/api/sessions";
import { useSettings } from "@/api/settings";
import { navigate } from "@/app/navigation";
import type { SessionProps } from "@/app/registry";
import { IconButton } from "@/components/Button";
import { PageLink } from "@/components/Link";
import { Loaded } from "@/components/States";
import { Badge, StatusIcon } from "@/components/Status";
import { Transcript } from "@/features/transcript/Transcript";
import { showSubagent, useChildren, useChosen } from "./children";
import { t } from "./strings";

export function SubagentsPanel({ session }: SessionProps): ReactNode {
  const children = useChildren(session.id);
  const chosen = useChosen((all) => all[session.id]) ?? children[0]?.id;
  return (
    <>
      <div className="max-h-[40%] shrink-0 overflow-y-auto border-b p-2">
        <Branch top={session.id} parent={session.id} chosen={chosen} />
        <Ledger sessions={children} />
      </div>
      {chosen && <ChildTranscript key={chosen} child={chosen} />}
    </>
  );
}

type Place = { top: SessionId; chosen?: SessionId };

function Branch({ parent, ...place }: Place & { parent: SessionId }): ReactNode {
  const children = useChildren(parent);
  if (children.length === 0) return null;
  return (
    <ul className={parent === place.top ? undefined : "ml-4 border-l pl-1"}>
      {children.map((child) => (
        <li key={child.id}>
          <ChildRow child={child} {...place} />
          <Branch parent={child.id} {...place} />
        </li>
      ))}
    </ul>
  );
}

function ChildRow({ child, top, chosen }: Place & { child: Session }): ReactNode {
  const tier = (child.purpose?.kind === "child" && child.purpose.charge?.tier) || "economy";
  return (
    <div className="group/row flex items-center">
      <button
        type="button"
        aria-current={child.id === chosen || undefined}
        className="nav-row min-w-0 flex-1"
        onClick={() => showSubagent(top, child.id)}
      >
        <StatusIcon status={child.status} />
        <span className="max-w-32 shrink-0 truncate font-medium">{child.agent}</span>
        <span className="min-w-0 flex-1 truncate text-muted">{titleOf(child)}</span>
        {tier !== "economy" && <Badge>{t(`tier-${tier}`)}</Badge>}
      </button>
      <span className="row-actions">
        <IconButton
          icon={Maximize2}
          label={t("open")}
          onClick={() => navigate("session", child.id)}
        />
      </span>
    </div>
  );
}

/** What the latest task that delegated has used of its limit. */
function Ledger({ sessions }: { sessions: Session[] }): ReactNode {
  const total = useSettings().delegation?.total;
  const tasks = sessions.flatMap(({ purpose }) =>
    purpose?.kind === "child" && purpose.charge ? [purpose.task] : [],
  );
  const used = tasks.filter((task) => task === tasks.at(-1)).length;
  if (used === 0 || total === undefined) return null;
  return (
    <p className="flex justify-between gap-2 px-2 pt-2 text-detail text-muted">
      {t("used", { used, count: total })}
      <PageLink page="settings" param="subagents">
        {t(used < total ? "limits" : "raise")}
      </PageLink>
    </p>
  );
}

function ChildTranscript({ child }: { child: SessionId }): ReactNode {
  return (
    <Loaded query={useSession(child)}>
      {(session) => (
        <Transcript session={session} label={t("transcript", { name: session.agent ?? "" })} />
      )}
    </Loaded>
  );
}
