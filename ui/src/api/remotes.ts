import { useQuery } from "@tanstack/react-query";
import { operationQuery } from "./client";
import type { RemoteHost } from "./generated";
import { cacheOf, LOCAL, type Machine, useMachine } from "./machines";

/** This machine's remotes, whichever machine is shown. */
export function useRemotes(): RemoteHost[] {
  return useQuery(operationQuery("remote/list", {}), cacheOf(LOCAL)).data ?? [];
}

/** This machine, and then its remotes. */
export function useMachines(): Machine[] {
  return [LOCAL, ...useRemotes().map(({ name }) => name)];
}

/** Whether an editor that this machine's engine starts would show on the person's screen. */
export function useHasEditor(): boolean {
  const machine = useMachine();
  const remote = useRemotes().find(({ name }) => name === machine);
  return machine === LOCAL || Boolean(remote?.settings.wsl);
}
