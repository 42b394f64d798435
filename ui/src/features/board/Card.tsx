import { useDraggable } from "@dnd-kit/core";
import { clsx } from "clsx";
import { MessageSquare, Play, Undo2 } from "lucide-react";
import { memo, type ReactNode, useEffect, useRef } from "react";
import { create } from "zustand";
import type { Task, TaskId } from "@/api/generated";
import { navigate } from "@/app/navigation";
import { IconButton } from "@/components/Button";
import { changeTask } from "@/features/tasks/change";
import { TaskStatus } from "@/features/tasks/TaskStatus";
import { formatCost } from "@/lib/format";
import { t } from "./strings";

/** The card that the keyboard is on. It keeps the focus as it goes from column to column. */
export const useCursor = create<{ card?: TaskId }>(() => ({}));

/** `start` is the column that a person sends it on to. */
export const Card = memo(function Card({ task, start }: { task: Task; start?: string }): ReactNode {
  const { id } = task;
  const { setNodeRef, listeners, isDragging } = useDraggable({
    id,
    disabled: task.state === "done",
  });
  const button = useRef<HTMLButtonElement>(null);
  const wanted = useCursor(({ card }) => card === id);
  useEffect(() => {
    if (wanted && document.activeElement?.matches("body, [data-card]")) button.current?.focus();
  }, [wanted]);
  return (
    <div ref={setNodeRef} className={clsx("relative", isDragging && "opacity-40")}>
      <button
        ref={button}
        type="button"
        data-card={id}
        className="block w-full rounded-control text-left"
        onFocus={() => useCursor.setState({ card: id })}
        onClick={() => navigate("task", id)}
        {...listeners}
      >
        <CardFace task={task} parked={start !== undefined} className="hover:border-input" />
      </button>
      {start && <Start task={task} column={start} />}
    </div>
  );
});

// Every card in sight is drawn again as a drag begins and ends, so what is inside it is not.
const Start = memo(function Start({ task, column }: { task: Task; column: string }): ReactNode {
  return (
    <IconButton
      icon={Play}
      label={t("start", { title: task.title ?? "" })}
      className="absolute right-1 bottom-1"
      onClick={() => changeTask(task, { kind: "move", column })}
    />
  );
});

export const CardFace = memo(function CardFace(props: {
  task: Task;
  parked?: boolean;
  className?: string;
}): ReactNode {
  const { task, parked, className } = props;
  const { title, assignee, returns, comments, usd, evidence } = task;
  const findings = evidence?.findings ?? [];
  const passed = findings.filter((finding) => finding.passed).length;
  return (
    <span
      className={clsx(
        "flex flex-col gap-1.5 rounded-control border border-edge bg-raised px-2.5 py-2 transition-colors",
        className,
      )}
    >
      <span className="line-clamp-3 font-medium wrap-anywhere">{title}</span>
      <span
        className={clsx(
          "flex flex-wrap gap-x-2.5 gap-y-1 text-detail text-muted",
          parked && "pr-5",
        )}
      >
        <TaskStatus task={task} parked={parked} />
        {findings.length > 0 && (
          <span className={passed < findings.length ? "text-failed" : "text-done"}>
            {t("checks", { passed, count: findings.length })}
          </span>
        )}
        {returns > 0 && (
          <Count
            icon={<Undo2 className="size-3" />}
            label={t("returns", { count: returns })}
            count={returns}
          />
        )}
        {comments.length > 0 && (
          <Count
            icon={<MessageSquare className="size-3" />}
            label={t("comments", { count: comments.length })}
            count={comments.length}
          />
        )}
        {assignee && <span className="truncate">{assignee}</span>}
        {usd ? <span>{formatCost(usd)}</span> : null}
      </span>
    </span>
  );
});

function Count(props: { icon: ReactNode; label: string; count: number }): ReactNode {
  return (
    <span
      role="img"
      aria-label={props.label}
      title={props.label}
      className="flex items-center gap-1"
    >
      {props.icon}
      {props.count}
    </span>
  );
}
