import { clsx } from "clsx";
import { Pin } from "lucide-react";
import { memo, type ReactNode, useState } from "react";
import type { Session } from "@/api/generated";
import { shownMachine, useMachine, useShownMachine } from "@/api/machines";
import { titleOf } from "@/api/sessions";
import { navigate, useRoute } from "@/app/navigation";
import { contributions, type SessionProps } from "@/app/registry";
import { Slots } from "@/app/Slots";
import { deferred } from "@/components/deferred";
import { Later } from "@/components/Later";
import { StatusIcon } from "@/components/Status";
import { renameSession } from "@/features/session/RenameDialog";
import { SessionMenu } from "@/features/session/SessionMenu";
import { formatAge, useNow } from "@/lib/format";
import { useMet } from "@/lib/met";
import { t } from "./strings";

const Sorter = deferred(() => import("./Sorter"), "Sorter");

export function SessionList({ sessions }: { sessions: Session[] }): ReactNode {
  const [met, meeting] = useMet();
  return (
    <>
      <ul {...meeting} className="flex flex-col gap-px">
        {sessions.map((session) => (
          <SessionRow key={session.id} session={session} />
        ))}
      </ul>
      <div hidden>{met && <Sorter sessions={sessions} />}</div>
    </>
  );
}

const SessionRow = memo(function SessionRow({ session }: SessionProps): ReactNode {
  const { id, status } = session;
  const machine = useMachine();
  const isShown = useShownMachine((shown) => shown.machine === machine);
  const current = useRoute(({ page, param }) => page === "session" && param === id) && isShown;
  const [menu, setOpen] = useState(false);
  const [met, meeting] = useMet();
  const visit = (): void => navigate("session", id, machine);

  function setMenu(opens: boolean): void {
    // A menu's items act on the machine on screen.
    if (opens && machine !== shownMachine()) visit();
    setOpen(opens);
  }

  return (
    <li
      data-session={id}
      {...meeting}
      className={clsx(
        "group/row nav-row gap-0! p-0! data-dragged:bg-selected!",
        current && "bg-selected!",
      )}
    >
      <button
        type="button"
        title={titleOf(session)}
        aria-current={current ? "page" : undefined}
        className="flex h-full min-w-0 flex-1 items-center gap-2 rounded-control px-2 text-left"
        onClick={visit}
        onDoubleClick={() => renameSession(session)}
        onContextMenu={(event) => {
          event.preventDefault();
          setMenu(true);
        }}
      >
        <StatusIcon status={status} />
        <span className="flex-1 truncate">{titleOf(session)}</span>
        <Slots of={contributions("sessionMarks")} with={{ session }} />
        {session.pinned && (
          <Pin role="img" aria-label={t("pinned")} className="size-3 text-muted" />
        )}
        <span className="text-detail text-muted tabular-nums group-hover/row:hidden">
          {status === "waiting" ? (
            <span className="text-needs">{t("asks")}</span>
          ) : (
            <Later>
              <Age time={session.updated} />
            </Later>
          )}
        </span>
      </button>
      <span className="row-actions mr-0.5">
        {(met || menu) && <SessionMenu session={session} open={menu} onOpenChange={setMenu} />}
      </span>
    </li>
  );
});

function Age({ time }: { time: string }): ReactNode {
  return formatAge(time, useNow());
}
