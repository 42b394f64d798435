import { QueryClient, useQueryClient } from "@tanstack/react-query";
import { create } from "zustand";

/**
 * A remote's name, or `LOCAL`. Each machine has an engine of its own, whose ids and paths mean
 * nothing on another. So each has its own cache, and nothing that one says is ever sent to another.
 */
export type Machine = string;

export const LOCAL: Machine = "";

/** The machine of the page on screen, which navigation sets. */
export const useShownMachine = create<{ machine: Machine }>(() => ({ machine: LOCAL }));

export function shownMachine(): Machine {
  return useShownMachine.getState().machine;
}

const caches = new Map<Machine, QueryClient>();
const machines = new WeakMap<QueryClient, Machine>();

/** Answers stay good until a signal says otherwise. The engine is reachable with no internet. */
export function cacheOf(machine: Machine): QueryClient {
  const cache =
    caches.get(machine) ??
    new QueryClient({
      defaultOptions: {
        queries: { staleTime: Number.POSITIVE_INFINITY, retry: false, networkMode: "always" },
        mutations: { networkMode: "always" },
      },
    });
  caches.set(machine, cache);
  machines.set(cache, machine);
  return cache;
}

export function machineOf(cache: QueryClient): Machine {
  return machines.get(cache) ?? LOCAL;
}

/** The machines that anything has been read from. */
export function knownMachines(): Machine[] {
  return [...caches.keys()];
}

/** The machine of the nearest `OnMachine`. */
export function useMachine(): Machine {
  return machineOf(useQueryClient());
}

/** Sets an id or a path apart from the same one on another machine. */
export function keyOn(machine: Machine, key: string): string {
  return machine === LOCAL ? key : `${machine}:${key}`;
}
