import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDown } from "lucide-react";
import { type ReactNode, useCallback, useDeferredValue, useEffect, useMemo, useRef } from "react";
import { useStore } from "zustand";
import type { Event, Session } from "@/api/generated";
import { type Log, useLog } from "@/api/log";
import { contributions, type SessionProps } from "@/app/registry";
import { Button } from "@/components/Button";
import { EmptyState, ErrorState, Loading } from "@/components/States";
import { toastError } from "@/components/Toasts";
import { onSent } from "@/features/composer/send";
import { useFollow } from "./follow";
import { RowView } from "./RowView";
import { buildRows, type Row } from "./rows";
import { t } from "./strings";
import { Tail } from "./Tail";

const ROWS_AHEAD = 12;
const GUESSED_HEIGHTS: Record<Row["kind"], number> = {
  message: 72,
  reply: 120,
  calls: 28,
  returned: 28,
  receipt: 24,
  end: 36,
  event: 32,
};

export function Transcript({
  session,
  label = t("title"),
}: SessionProps & { label?: string }): ReactNode {
  const log = useLog(session.id);
  const events = useStore(log.store, (state) => state.events);
  const error = useStore(log.store, (state) => state.error);
  if (!events) return error ? <ErrorState error={error} onRetry={log.catchUp} /> : <Loading />;
  if (session.status === "new") return <EmptyState>{t("empty")}</EmptyState>;
  return <Scroller session={session} log={log} events={events} label={label} />;
}

function useRows(log: Log, events: Event[], running: boolean): Row[] {
  const streams = useStore(log.store, ({ draft }) => Boolean(draft?.text || draft?.reasoning));
  const { rows, next } = useMemo(() => {
    const views = { events: contributions("eventRows"), tools: contributions("toolViews") };
    return buildRows(events, views);
  }, [events]);
  return useMemo(
    () => (streams && running ? [...rows, next] : rows),
    [rows, next, streams, running],
  );
}

function Scroller(props: {
  session: Session;
  log: Log;
  events: Event[];
  label: string;
}): ReactNode {
  const { session, log, events, label } = props;
  // The status changes before the events are read, and the reply must not vanish in between.
  const behind = session.last_seq > (events.at(-1)?.seq ?? 0);
  const rows = useRows(log, events, session.status === "running" || behind);
  // Every row takes the session, so its changes are drawn in slices, between frames.
  const settled = useDeferredValue(session);
  const more = useStore(log.store, (state) => state.more);
  const scroller = useRef<HTMLElement>(null);
  const guess = (index: number): number => GUESSED_HEIGHTS[rows[index]?.kind ?? "event"];

  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    getItemKey: useCallback((index: number) => rows[index]?.key ?? index, [rows]),
    estimateSize: guess,
    initialOffset: () => rows.reduce((sum, _, index) => sum + guess(index), 0),
    overscan: 3,
    paddingStart: 8,
    // Older rows arrive above without moving the view. Following the end is `useFollow`'s job.
    anchorTo: "end",
    scrollEndThreshold: Number.NEGATIVE_INFINITY,
  });
  const { following, follow } = useFollow(scroller);
  useEffect(() => onSent(follow));

  const items = virtualizer.getVirtualItems();
  const nearStart = (items[0]?.index ?? rows.length) < ROWS_AHEAD;
  const oldest = events[0]?.seq;
  useEffect(() => {
    if (more && nearStart && oldest) log.readOlder(oldest).catch(toastError);
  }, [log, more, nearStart, oldest]);

  return (
    <div className="relative min-h-0 flex-1">
      <section
        ref={scroller}
        aria-label={label}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
        tabIndex={0}
        className="h-full overflow-x-hidden overflow-y-auto -outline-offset-2 [overflow-anchor:none]"
      >
        <div className="column pb-4">
          <div className="relative" style={{ height: virtualizer.getTotalSize() }}>
            {items.map(({ key, index, start }) => (
              <div
                key={key}
                ref={virtualizer.measureElement}
                data-index={index}
                className="absolute inset-x-0"
                style={{ top: start }}
              >
                <RowView row={rows[index] as Row} session={settled} log={log} />
              </div>
            ))}
          </div>
          <Tail session={session} log={log} />
        </div>
      </section>
      {!following && (
        <Button
          icon={ArrowDown}
          className="absolute bottom-3 left-1/2 -translate-x-1/2 rounded-full! shadow-float"
          onClick={follow}
        >
          {t("latest")}
        </Button>
      )}
    </div>
  );
}
