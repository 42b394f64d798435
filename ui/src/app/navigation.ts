import { create } from "zustand";
import type { SessionId } from "@/api/generated";
import { LOCAL, type Machine, shownMachine, useShownMachine } from "@/api/machines";
import { useLayout } from "./layout";

/** A page's id and what it shows, kept in the address as `#/PAGE/PARAM`, or `#/@REMOTE/PAGE/PARAM`. */
export type Route = { page: string; param?: string };

const LAST_ROUTE = "tiller.route";

export function href(page: string, param?: string, machine = shownMachine()): string {
  const parts = [
    machine === LOCAL ? undefined : `@${encodeURIComponent(machine)}`,
    page,
    param && encodeURIComponent(param),
  ];
  return ["#", ...parts.filter((part) => part !== undefined)].join("/");
}

function parse(hash: string): [Machine, Route] {
  const [, machine = LOCAL, page = "home", param] =
    /^#(?:\/@([^/]+))?\/([^/]+)(?:\/(.+))?$/.exec(hash) ?? [];
  try {
    return [decodeURIComponent(machine), { page, param: param && decodeURIComponent(param) }];
  } catch {
    return [LOCAL, { page: "home" }];
  }
}

export const useRoute = create<Route>(() => ({ page: "home" }));

function arrive(): void {
  localStorage.setItem(LAST_ROUTE, location.hash.startsWith("#/") ? location.hash : "");
  const [machine, route] = parse(location.hash);
  useShownMachine.setState({ machine });
  useRoute.setState(route, true);
  useLayout.setState({ drawer: false, overlay: false });
}

export function navigate(page: string, param?: string, machine?: Machine): void {
  history.pushState(null, "", href(page, param, machine));
  arrive();
}

/** Like `navigate`, but Back skips the page that is left. */
export function redirect(page: string, param?: string): void {
  history.replaceState(null, "", href(page, param));
  arrive();
}

/** The session on screen, if there is one. */
export function currentSession(): SessionId | undefined {
  const { page, param } = useRoute.getState();
  return page === "session" ? param : undefined;
}

/** Opens the page in the address, or else the one that was open last. */
export function startNavigation(): void {
  if (!location.hash) history.replaceState(null, "", localStorage.getItem(LAST_ROUTE));
  addEventListener("hashchange", arrive);
  arrive();
}
