import {
  closestCenter,
  DndContext,
  type DragEndEvent,
  MouseSensor,
  useSensor,
} from "@dnd-kit/core";
import { SortableContext, useSortable, verticalListSortingStrategy } from "@dnd-kit/sortable";
import { CSS } from "@dnd-kit/utilities";
import { clsx } from "clsx";
import { Pin } from "lucide-react";
import { memo, type ReactNode, useState } from "react";
import type { Session } from "@/api/generated";
import { moveSession, titleOf } from "@/api/sessions";
import { navigate, useRoute } from "@/app/navigation";
import { contributions, type SessionProps } from "@/app/registry";
import { Slots } from "@/app/Slots";
import { StatusIcon } from "@/components/Status";
import { renameSession } from "@/features/session/RenameDialog";
import { SessionMenu } from "@/features/session/SessionMenu";
import { DRAG, SILENT_DRAG } from "@/lib/drag";
import { formatAge, useNow } from "@/lib/format";
import { t } from "./strings";

export function SessionList({ sessions }: { sessions: Session[] }): ReactNode {
  const mouse = useSensor(MouseSensor, DRAG);
  const drop = ({ active, over }: DragEndEvent): void => {
    if (over && over.id !== active.id) moveSession(String(active.id), String(over.id));
  };
  return (
    <DndContext
      sensors={[mouse]}
      collisionDetection={closestCenter}
      accessibility={SILENT_DRAG}
      onDragEnd={drop}
    >
      <SortableContext items={sessions} strategy={verticalListSortingStrategy}>
        <ul className="flex flex-col gap-px">
          {sessions.map((session) => (
            <SessionRow key={session.id} session={session} />
          ))}
        </ul>
      </SortableContext>
    </DndContext>
  );
}

const SessionRow = memo(function SessionRow({ session }: SessionProps): ReactNode {
  const { id, status } = session;
  const current = useRoute(({ page, param }) => page === "session" && param === id);
  const [menu, setMenu] = useState(false);
  const { setNodeRef, listeners, transform, transition, isDragging } = useSortable({ id });
  return (
    <li
      ref={setNodeRef}
      style={{ transform: CSS.Translate.toString(transform && { ...transform, x: 0 }), transition }}
      className={clsx("group/row nav-row gap-0! p-0!", (current || isDragging) && "bg-selected!")}
    >
      <button
        type="button"
        {...listeners}
        title={titleOf(session)}
        aria-current={current ? "page" : undefined}
        className="flex h-full min-w-0 flex-1 items-center gap-2 rounded-control px-2 text-left"
        onClick={() => navigate("session", id)}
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
            <Age time={session.updated} />
          )}
        </span>
      </button>
      <span className="row-actions mr-0.5">
        <SessionMenu session={session} open={menu} onOpenChange={setMenu} />
      </span>
    </li>
  );
});

function Age({ time }: { time: string }): ReactNode {
  return formatAge(time, useNow());
}
