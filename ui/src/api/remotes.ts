import { useQuery } from "@tanstack/react-query";
import { operationQuery } from "./client";
import type { RemoteHost } from "./generated";
import { cacheOf, LOCAL, type Machine } from "./machines";

/** This machine's remotes, whichever machine is shown. */
export function useRemotes(): RemoteHost[] {
  return useQuery(operationQuery("remote/list", {}), cacheOf(LOCAL)).data ?? [];
}

/** This machine, and then its remotes. */
export function useMachines(): Machine[] {
  return [LOCAL, ...useRemotes().map(({ name }) => name)];
}
