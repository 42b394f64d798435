import { QueryObserver } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { operationQuery } from "@/api/client";
import type { InboxItem } from "@/api/generated";
import { cacheOf, type Machine } from "@/api/machines";
import { useMachines } from "@/api/remotes";

export type Waiting = { machine: Machine; item: InboxItem };

const INBOX = operationQuery("inbox/list", {});

function read(machines: Machine[]): Waiting[] {
  const itemsOf = (machine: Machine): InboxItem[] => {
    const items = cacheOf(machine).getQueryData<InboxItem[]>(INBOX.queryKey);
    return Array.isArray(items) ? items : [];
  };
  return machines
    .flatMap((machine) => itemsOf(machine).map((item) => ({ machine, item })))
    .sort((a, b) => Date.parse(a.item.time) - Date.parse(b.item.time));
}

/** What waits for the person on every machine, oldest first. */
export function useWaiting(): Waiting[] {
  const names = useMachines().join("/");
  const [waiting, setWaiting] = useState(() => read(names.split("/")));
  useEffect(() => {
    const machines = names.split("/");
    const update = (): void => setWaiting(read(machines));
    const stops = machines.map((machine) =>
      new QueryObserver(cacheOf(machine), INBOX).subscribe(update),
    );
    update();
    return () => {
      for (const stop of stops) stop();
    };
  }, [names]);
  return waiting;
}
