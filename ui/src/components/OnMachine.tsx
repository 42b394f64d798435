import { QueryClientProvider } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { cacheOf, type Machine } from "@/api/machines";

/** What is inside reads from this machine's engine, and `useChange` changes that. */
export function OnMachine({
  machine,
  children,
}: {
  machine: Machine;
  children: ReactNode;
}): ReactNode {
  return (
    <QueryClientProvider key={machine} client={cacheOf(machine)}>
      {children}
    </QueryClientProvider>
  );
}
