import { Search } from "lucide-react";
import { type ReactNode, useDeferredValue, useMemo, useState } from "react";
import type { Event } from "@/api/generated";
import type { Seq } from "@/api/log";
import type { SessionProps } from "@/app/registry";
import { EmptyState, Loaded } from "@/components/States";
import { useNow } from "@/lib/format";
import { common } from "@/lib/strings";
import { EventList } from "./EventList";
import { useAllEvents } from "./events";
import { Inspector } from "./Inspector";
import { timelineOf } from "./spans";
import { t } from "./strings";
import { TimelineView } from "./TimelineView";
import { holds, traceOf } from "./trace";

export function TrajectoryPanel({ session }: SessionProps): ReactNode {
  return (
    <Loaded query={useAllEvents(session.id)}>
      {(events) => <Trajectory events={events} waits={session.waiting > 0} />}
    </Loaded>
  );
}

function Trajectory({ events, waits }: { events: Event[]; waits: boolean }): ReactNode {
  const [search, setSearch] = useState("");
  const [selected, setSelected] = useState<Seq>();
  const trace = useMemo(() => traceOf(events), [events]);
  const clock = useNow(waits ? 1000 : undefined);
  const now = waits ? clock : undefined;
  const timeline = useMemo(() => timelineOf(events, now), [events, now]);
  const sought = useDeferredValue(search).trim().toLowerCase();
  const entries = useMemo(() => {
    const words = sought.split(/\s+/);
    return sought ? trace.entries.filter(({ event }) => holds(event, words)) : trace.entries;
  }, [trace, sought]);
  const entry = selected === undefined ? undefined : trace.bySeq.get(selected);

  return (
    <>
      {timeline.length > 0 && (
        <TimelineView timeline={timeline} selected={selected} onSelect={setSelected} />
      )}
      <label className="flex h-9 shrink-0 items-center gap-2 border-b px-4 -outline-offset-2 outline-accent has-focus-visible:outline-2">
        <Search className="size-3.5 text-muted" />
        <input
          aria-label={t("search")}
          placeholder={t("search")}
          spellCheck={false}
          className="h-full min-w-0 flex-1 outline-none"
          value={search}
          onChange={(event) => setSearch(event.target.value)}
        />
        <span className="text-detail text-muted tabular-nums">
          {t("count", { count: entries.length })}
        </span>
      </label>
      {entries.length > 0 ? (
        <EventList trace={trace} entries={entries} selected={selected} onSelect={setSelected} />
      ) : (
        <EmptyState>{common("no-match")}</EmptyState>
      )}
      {entry && <Inspector trace={trace} entry={entry} onSelect={setSelected} />}
    </>
  );
}
