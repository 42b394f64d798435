import type { Session } from "@/api/generated";
import { knownSession } from "@/api/sessions";
import { host } from "@/api/transport";
import { matchesKeys } from "@/lib/keys";
import { currentSession, navigate } from "./navigation";
import { type Action, contributions } from "./registry";

function sessionOnScreen(): Session | undefined {
  const id = currentSession();
  return id === undefined ? undefined : knownSession(id);
}

/** The one key table: every feature's actions, and one for each page in the sidebar. */
export function allActions(): Action[] {
  const pages = contributions("pages").flatMap(({ id, nav }): Action[] =>
    nav ? [{ ...nav, id: `page.${id}`, run: () => navigate(id) }] : [],
  );
  return [...contributions("actions"), ...pages];
}

export function isAvailable(action: Action): boolean {
  return action.when?.(sessionOnScreen()) ?? true;
}

export function perform(action: Action): void {
  action.run(sessionOnScreen());
}

export function keysOf(action: Action): string | undefined {
  return host.native ? action.keys : (action.browserKeys ?? action.keys);
}

/** The keys of the action with this id, for a tooltip or a hint. */
export function keysFor(id: string): string | undefined {
  const action = allActions().find((each) => each.id === id);
  return action && keysOf(action);
}

export function runAction(id: string): void {
  const action = allActions().find((each) => each.id === id);
  if (action) perform(action);
}

/** A field, menu or dialog keeps a key for itself by preventing its default. */
export function listenForKeys(): void {
  addEventListener("keydown", (event) => {
    if (event.defaultPrevented || event.repeat) return;
    const action = allActions().find((each) => {
      const keys = keysOf(each);
      return keys !== undefined && matchesKeys(event, keys) && isAvailable(each);
    });
    if (!action) return;
    event.preventDefault();
    perform(action);
  });
}
