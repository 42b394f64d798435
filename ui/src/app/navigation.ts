import { create } from "zustand";
import type { SessionId } from "@/api/generated";
import { useLayout } from "./layout";

/** A page's id and what it shows, kept in the address as `#/PAGE/PARAM`. */
export type Route = { page: string; param?: string };

const LAST_ROUTE = "tiller.route";

export function href(page: string, param?: string): string {
  return param === undefined ? `#/${page}` : `#/${page}/${encodeURIComponent(param)}`;
}

function parse(hash: string): Route {
  const [, page = "home", param] = /^#\/([^/]+)(?:\/(.+))?$/.exec(hash) ?? [];
  try {
    return { page, param: param && decodeURIComponent(param) };
  } catch {
    return { page: "home" };
  }
}

export const useRoute = create<Route>(() => ({ page: "home" }));

function arrive(): void {
  localStorage.setItem(LAST_ROUTE, location.hash.startsWith("#/") ? location.hash : "");
  useRoute.setState(parse(location.hash), true);
  useLayout.setState({ drawer: false, overlay: false });
}

export function navigate(page: string, param?: string): void {
  history.pushState(null, "", href(page, param));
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
