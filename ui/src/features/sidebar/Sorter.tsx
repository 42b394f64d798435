import {
  closestCenter,
  DndContext,
  type DragEndEvent,
  MouseSensor,
  useSensor,
} from "@dnd-kit/core";
import { SortableContext, useSortable, verticalListSortingStrategy } from "@dnd-kit/sortable";
import { type ReactNode, useEffect, useLayoutEffect } from "react";
import type { Session, SessionId } from "@/api/generated";
import { type Machine, useMachine } from "@/api/machines";
import { moveSession } from "@/api/sessions";
import { DRAG, SILENT_DRAG } from "@/lib/drag";

function drop({ active, over }: DragEndEvent, machine: Machine): void {
  if (over && over.id !== active.id) moveSession(String(active.id), String(over.id), machine);
}

/** Lets the sidebar's rows be dragged. It draws nothing, so it can come after them. */
export function Sorter({ sessions }: { sessions: Session[] }): ReactNode {
  const machine = useMachine();
  const mouse = useSensor(MouseSensor, DRAG);
  return (
    <DndContext
      sensors={[mouse]}
      collisionDetection={closestCenter}
      accessibility={SILENT_DRAG}
      onDragEnd={(event) => drop(event, machine)}
    >
      <SortableContext items={sessions} strategy={verticalListSortingStrategy}>
        {sessions.map(({ id }) => (
          <Handle key={id} id={id} />
        ))}
      </SortableContext>
    </DndContext>
  );
}

function Handle({ id }: { id: SessionId }): null {
  const { node, setNodeRef, listeners, transform, transition, isDragging } = useSortable({ id });

  useLayoutEffect(() => {
    setNodeRef(document.querySelector(`[data-session="${CSS.escape(id)}"]`));
  }, [id, setNodeRef]);

  useEffect(() => {
    const button = node.current?.firstElementChild;
    const press = (nativeEvent: Event): void => listeners?.onMouseDown?.({ nativeEvent });
    button?.addEventListener("mousedown", press);
    return () => button?.removeEventListener("mousedown", press);
  }, [node, listeners]);

  useLayoutEffect(() => {
    if (!node.current) return;
    node.current.style.transform = transform ? `translateY(${transform.y}px)` : "";
    node.current.style.transition = transition ?? "";
    node.current.toggleAttribute("data-dragged", isDragging);
  });
  return null;
}
