import {
  DndContext,
  type DragEndEvent,
  DragOverlay,
  MouseSensor,
  pointerWithin,
  useDroppable,
  useSensor,
  useSensors,
} from "@dnd-kit/core";
import { useVirtualizer } from "@tanstack/react-virtual";
import { clsx } from "clsx";
import {
  type KeyboardEvent,
  type ReactNode,
  useCallback,
  useDeferredValue,
  useEffect,
  useMemo,
  useRef,
  useState,
} from "react";
import type { Column, Task } from "@/api/generated";
import { tooltip } from "@/components/Tooltip";
import { changeTask } from "@/features/tasks/change";
import { columnName } from "@/lib/builtin";
import { DRAG, SILENT_DRAG } from "@/lib/drag";
import { formatNumber } from "@/lib/format";
import { scrollable } from "@/lib/scrollable";
import { Card, CardFace, useCursor } from "./Card";
import { t } from "./strings";
import { destinations, type FullBoard, nextColumn } from "./view";
import { WORK_ICONS } from "./work";

const GUESSED_HEIGHT = 72;
const STEPS: Record<string, [across: number, down: number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/** Counts up to `most`, one a frame. */
function useOneByOne(most: number): number {
  const [count, setCount] = useState(0);
  useEffect(() => {
    if (count >= most) return;
    const frame = requestAnimationFrame(() => setCount(count + 1));
    return () => cancelAnimationFrame(frame);
  }, [count, most]);
  return count;
}

export function Columns(props: { board: FullBoard; tasks: Task[] }): ReactNode {
  const { board } = props;
  const tasks = useDeferredValue(props.tasks);
  const { columns } = board;
  const stacks = useMemo(
    () => columns.map(({ name }) => tasks.filter(({ column }) => column === name)),
    [columns, tasks],
  );
  // A screen full of cards at once would stall the page.
  const drawn = useOneByOne(columns.length);
  const [dragged, setDragged] = useState<Task>();
  const sensors = useSensors(useSensor(MouseSensor, DRAG));
  const open = dragged && destinations(board, dragged.column);

  function drop({ over }: DragEndEvent): void {
    setDragged(undefined);
    if (dragged && over && over.id !== dragged.column)
      changeTask(dragged, { kind: "move", column: String(over.id) });
  }

  /** An arrow goes to the next card that way. With Shift, it moves this one. */
  function step(event: KeyboardEvent): void {
    const task = tasks.find(({ id }) => id === (event.target as HTMLElement).dataset.card);
    const [across, down] = STEPS[event.key] ?? [];
    if (!task || across === undefined || down === undefined || event.altKey) return;
    event.preventDefault();
    const place = columns.findIndex(({ name }) => name === task.column);
    if (event.shiftKey) {
      const to = across > 0 ? nextColumn(board, task.column) : columns[place - 1];
      if (to && across !== 0) changeTask(task, { kind: "move", column: to.name });
      return;
    }
    const row = stacks[place]?.indexOf(task) ?? 0;
    const beyond = across > 0 ? stacks.slice(place + 1) : stacks.slice(0, place).reverse();
    const beside = beyond.find((stack) => stack.length > 0);
    const next = down === 0 ? (beside?.[row] ?? beside?.at(-1)) : stacks[place]?.[row + down];
    if (next) useCursor.setState({ card: next.id });
  }

  return (
    <DndContext
      sensors={sensors}
      collisionDetection={pointerWithin}
      accessibility={SILENT_DRAG}
      onDragStart={({ active }) => setDragged(tasks.find(({ id }) => id === active.id))}
      onDragCancel={() => setDragged(undefined)}
      onDragEnd={drop}
    >
      <div className="flex min-h-0 min-w-0 flex-1 flex-col">
        <section
          aria-label={t("columns")}
          ref={scrollable}
          className="relative flex min-h-0 flex-1 gap-2 overflow-x-auto px-3 pt-3 -outline-offset-2"
          onKeyDown={step}
        >
          {columns.map((column, place) => (
            <Stack
              key={column.name}
              board={board}
              column={column}
              tasks={stacks[place] ?? []}
              drawn={place < drawn}
              closed={open?.includes(column) === false && dragged?.column !== column.name}
            />
          ))}
        </section>
        <p className="shrink-0 px-4 py-2 text-detail text-muted">
          {t(tasks.length === 0 ? "empty" : "keys")}
        </p>
      </div>
      <DragOverlay dropAnimation={null}>
        {dragged && <CardFace task={dragged} className="shadow-float" />}
      </DragOverlay>
    </DndContext>
  );
}

/** `closed` is set while a card is dragged that may not go here. */
function Stack(props: {
  board: FullBoard;
  column: Column;
  tasks: Task[];
  drawn: boolean;
  closed: boolean;
}): ReactNode {
  const { board, column, tasks, drawn, closed } = props;
  const { name, work, limit } = column;
  const { setNodeRef, isOver } = useDroppable({ id: name });
  const scroller = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtualizer({
    count: drawn ? tasks.length : 0,
    getScrollElement: () => scroller.current,
    getItemKey: useCallback((index: number) => tasks[index]?.id ?? index, [tasks]),
    estimateSize: () => GUESSED_HEIGHT,
    overscan: 2,
    useFlushSync: false,
  });
  const cursor = useCursor(({ card }) => tasks.findIndex(({ id }) => id === card));
  useEffect(() => {
    if (drawn && cursor >= 0) virtualizer.scrollToIndex(cursor);
  }, [drawn, cursor, virtualizer]);

  const Icon = WORK_ICONS[work.kind];
  const start = work.kind === "plain" ? nextColumn(board, name)?.name : undefined;
  return (
    <section
      ref={setNodeRef}
      aria-label={columnName(name)}
      className={clsx(
        "flex max-w-80 min-w-40 flex-1 basis-0 flex-col rounded-dialog transition-colors",
        isOver && !closed ? "bg-selected" : "bg-panel",
        closed && "opacity-50",
      )}
    >
      <header className="flex h-9 shrink-0 items-center gap-2 px-3">
        <span {...tooltip(t(`work-${work.kind}`))}>
          <Icon role="img" aria-label={t(`work-${work.kind}`)} className="text-muted" />
        </span>
        <h2 className="truncate font-medium">{columnName(name)}</h2>
        <span className="text-detail whitespace-nowrap text-muted tabular-nums">
          {limit
            ? t("limited", { cards: tasks.length, limit })
            : tasks.length > 0 && formatNumber(tasks.length)}
        </span>
      </header>
      <div ref={scroller} className="min-h-0 flex-1 overflow-x-hidden overflow-y-auto px-1.5">
        <ul className="relative" style={{ height: virtualizer.getTotalSize() }}>
          {virtualizer.getVirtualItems().map(({ key, index, start: top }) => (
            <li
              key={key}
              ref={virtualizer.measureElement}
              data-index={index}
              className="absolute inset-x-0 pb-1.5"
              style={{ top }}
            >
              <Card task={tasks[index] as Task} start={start} />
            </li>
          ))}
        </ul>
      </div>
    </section>
  );
}
