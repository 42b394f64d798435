import { type QueryFunctionContext, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { callOn } from "@/api/client";
import type { Event, SessionId } from "@/api/generated";
import { machineOf } from "@/api/machines";
import { alsoOn } from "@/api/topics";

const PAGE_EVENTS = 1000;

/** Every event of a session, on whatever line. As the log grows, only the new ones are read. */
export function useAllEvents(session: SessionId): UseQueryResult<Event[]> {
  const queryKey = ["trajectory", { session }];
  async function queryFn({ client }: QueryFunctionContext): Promise<Event[]> {
    let events = client.getQueryData<Event[]>(queryKey) ?? [];
    for (let more = true; more; ) {
      const after = events.at(-1)?.seq ?? 0;
      const page = await callOn(machineOf(client), "session/events", {
        session,
        after,
        limit: PAGE_EVENTS,
      });
      if (page.events.length > 0) events = events.concat(page.events);
      more = page.more;
    }
    return events;
  }
  return useQuery({
    ...alsoOn("log"),
    queryKey,
    queryFn,
    staleTime: 0,
    gcTime: 30_000,
    structuralSharing: false,
  });
}
