import { Files, History, Redo2, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { useOperation } from "@/api/client";
import type { Event, Session } from "@/api/generated";
import { isBusy } from "@/api/sessions";
import { type EventOf, eventRow, type Feature, type SessionProps } from "@/app/registry";
import { Button, IconButton } from "@/components/Button";
import { deferred, deferredAction } from "@/components/deferred";
import { EventLine } from "@/components/EventLine";
import { common } from "@/lib/strings";
import { lostLine } from "./lost";
import { t } from "./strings";

const rewind = deferredAction(() => import("./RewindDialog"), "rewind");
const undoRewind = deferredAction(() => import("./RewindDialog"), "undoRewind");

function canRewind(session: Session | undefined): boolean {
  return session !== undefined && session.status !== "new" && !isBusy(session);
}

function RewindHere({ session, event }: SessionProps & { event: Event }): ReactNode {
  if (!canRewind(session)) return null;
  return (
    <IconButton icon={History} label={t("here")} onClick={() => rewind(session.id, event.seq)} />
  );
}

function RewindButtons({ session }: SessionProps): ReactNode {
  const enabled = canRewind(session);
  const list = useOperation("turn/list", { session: session.id }, { enabled }).data;
  if (!enabled) return null;
  return (
    <span className="mr-auto flex items-center">
      <Button variant="ghost" icon={History} onClick={() => rewind(session.id)}>
        {t("open")}
      </Button>
      {list?.can_undo && (
        <IconButton icon={Redo2} label={t("undo")} onClick={() => undoRewind(session.id)} />
      )}
    </span>
  );
}

function Rewound({ event, session }: SessionProps & { event: EventOf<"rewound"> }): ReactNode {
  const count = event.record?.kind === "kept" ? event.record.files : 0;
  const lost = event.lost ?? [];
  // Undo takes back the newest rewind, so only a row that nothing has followed yet offers it.
  const isNewest = session.last_seq - event.seq <= FOLLOWING_NOTES;
  const list = useOperation("turn/list", { session: session.id }, { enabled: isNewest }).data;
  const action = { label: common("undo"), run: () => undoRewind(session.id) };
  return (
    <>
      <EventLine icon={History} action={isNewest && list?.can_undo && action}>
        {t(`rewound-${event.target}`, { count })}
      </EventLine>
      {lost.length > 0 && (
        <EventLine icon={TriangleAlert} tone="needs">
          {lostLine(lost)}
        </EventLine>
      )}
    </>
  );
}

/** The reminder that tells the model of a rewind comes after it. */
const FOLLOWING_NOTES = 1;

export default {
  messageActions: [{ id: "rewind", order: 40, Component: RewindHere }],
  turnActions: [{ id: "rewind", order: 40, Component: RewindHere }],
  reviewActions: [{ id: "rewind", order: 10, Component: RewindButtons }],
  eventRows: [
    eventRow("rewound", Rewound),
    eventRow("rewind_undone", () => <EventLine icon={Redo2}>{t("was-undone")}</EventLine>),
  ],
  settings: [
    {
      id: "files",
      label: t("settings"),
      icon: Files,
      order: 40,
      Component: deferred(() => import("./FileSettings"), "FileSettings"),
    },
  ],
  actions: [
    {
      id: "rewind",
      label: t("action"),
      icon: History,
      when: canRewind,
      run: (session) => session && rewind(session.id),
    },
  ],
  slashCommands: [
    {
      name: "rewind",
      description: t("action"),
      when: ({ session }) => canRewind(session),
      run: ({ session }) => session && rewind(session.id),
    },
  ],
} satisfies Feature;
