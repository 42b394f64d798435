import { useVirtualizer } from "@tanstack/react-virtual";
import { clsx } from "clsx";
import {
  type KeyboardEvent,
  type ReactNode,
  useEffect,
  useEffectEvent,
  useId,
  useMemo,
  useRef,
} from "react";
import type { Seq } from "@/api/log";
import { formatLatency, formatTime } from "@/lib/format";
import { durationOf, gistOf, hasFailed, iconOf, nameOf } from "./describe";
import { t } from "./strings";
import type { Entry, Trace } from "./trace";

const ROW_HEIGHT = 28;
const GIST_CHARACTERS = 200;

type ListProps = { trace: Trace; entries: Entry[]; selected?: Seq; onSelect(seq: Seq): void };

/** An entry, or the heading of the turn that it opens. */
type Row = { entry: Entry; heading: boolean };

function rowsOf(entries: Entry[]): Row[] {
  return entries.flatMap((entry, index) => {
    const row = { entry, heading: false };
    return entry.turn === entries[index - 1]?.turn ? [row] : [{ entry, heading: true }, row];
  });
}

export function EventList({ trace, entries, selected, onSelect }: ListProps): ReactNode {
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const rows = useMemo(() => rowsOf(entries), [entries]);
  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 10,
  });

  const reveal = useEffectEvent((seq: Seq) =>
    virtualizer.scrollToIndex(rows.findLastIndex(({ entry }) => entry.event.seq === seq)),
  );
  useEffect(() => {
    if (selected === undefined) return;
    // The inspector opens with a selection, and takes room from the list first.
    const frame = requestAnimationFrame(() => requestAnimationFrame(() => reveal(selected)));
    return () => cancelAnimationFrame(frame);
  }, [selected]);

  function move(event: KeyboardEvent): void {
    const place = entries.findIndex((entry) => entry.event.seq === selected);
    const places: Record<string, number> = {
      ArrowDown: place + 1,
      ArrowUp: place - 1,
      Home: 0,
      End: entries.length - 1,
    };
    const next = entries[places[event.key] ?? -1];
    if (!next) return;
    event.preventDefault();
    onSelect(next.event.seq);
  }

  return (
    <div
      ref={scroller}
      role="listbox"
      tabIndex={0}
      aria-label={t("events")}
      aria-activedescendant={selected === undefined ? undefined : id + selected}
      className="min-h-21 flex-1 overflow-y-auto -outline-offset-2"
      onKeyDown={move}
    >
      <div className="relative" style={{ height: virtualizer.getTotalSize() }}>
        {virtualizer.getVirtualItems().map(({ index, start }) => {
          const { entry, heading } = rows[index] as Row;
          const { seq, time } = entry.event;
          const place = "absolute inset-x-0 flex h-7 items-center gap-2 px-4";
          return heading ? (
            <div
              key={index}
              className={clsx(place, "justify-between bg-panel text-detail")}
              style={{ top: start }}
            >
              <span className="font-medium">
                {entry.turn ? t("turn", { number: entry.turn }) : t("start")}
              </span>
              <span className="text-muted tabular-nums">{formatTime(time)}</span>
            </div>
          ) : (
            // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the list has the focus and the keys
            <div
              key={index}
              id={id + seq}
              role="option"
              aria-selected={seq === selected}
              className={clsx(place, "cursor-default hover:bg-hover aria-selected:bg-selected")}
              style={{ top: start }}
              onClick={() => onSelect(seq)}
            >
              <EventSummary entry={entry} aside={!trace.current.has(seq)} />
            </div>
          );
        })}
      </div>
    </div>
  );
}

function EventSummary({
  entry: { event, step },
  aside,
}: {
  entry: Entry;
  aside: boolean;
}): ReactNode {
  const Icon = iconOf(event);
  const duration = durationOf(event);
  return (
    <>
      <Icon
        className={clsx(
          "size-3.5",
          hasFailed(event) ? "text-failed" : step ? "text-accent" : "text-muted",
        )}
      />
      <span
        title={aside ? t("aside") : undefined}
        className={clsx("shrink-0", aside && "text-muted line-through")}
      >
        {step ? t("step", { number: step }) : nameOf(event)}
      </span>
      <span className="min-w-0 flex-1 truncate text-muted">
        {gistOf(event).slice(0, GIST_CHARACTERS)}
      </span>
      {duration !== undefined && (
        <span className="text-detail text-muted tabular-nums">{formatLatency(duration)}</span>
      )}
    </>
  );
}
