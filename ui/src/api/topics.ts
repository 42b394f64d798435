import type { Operations, Topic } from "./generated";

/**
 * What makes an answer out of date: one of the engine's topics, or
 * - `log`: the log of the session that the input names as `session` or `owner` has grown;
 * - `focus`: the person is back from another program, where they may have changed files.
 */
export type Cause = Topic | "log" | "focus";

const PROVIDERS = ["settings", "secrets"] as const;
const FILES = ["files", "worktrees", "focus"] as const;
const LIBRARY = ["knowledge", "workspaces", "settings", "files", "focus"] as const;

/** Every query declares its causes here. An operation that is missing cannot be read as one. */
const CAUSES = {
  "agent/list": ["bots", ...LIBRARY],
  "app/doctor": PROVIDERS,
  "app/info": ["settings"],
  "app/report": PROVIDERS,
  "attempt/list": ["turns", "goals", ...FILES],
  "audit/list": ["audit", "sessions"],
  "board/list": ["tasks"],
  "bot/diff": ["bots"],
  "bot/get": ["bots"],
  "bot/list": ["bots"],
  "bot/revisions": ["bots"],
  "bot/runs": ["bots", "turns", "watches", "inbox", "usage"],
  "bot/templates": [],
  "catalog/info": ["settings"],
  "changes/diff": FILES,
  "changes/files": FILES,
  "changes/list": FILES,
  "check/list": ["checks", "focus"],
  "connector/list": ["connectors", "workspaces", "settings", "secrets", "focus"],
  "connector/log": ["connectors"],
  "file/search": ["files"],
  "folder/list": ["focus"],
  "external/list": ["connectors", "settings"],
  "goal/get": ["goals", "turns", "usage", ...FILES],
  "group/list": ["groups"],
  "group/posts": ["groups"],
  "image/read": [],
  "inbox/list": ["inbox", "sessions"],
  "job/list": ["jobs"],
  "knowledge/lint": LIBRARY,
  "knowledge/list": LIBRARY,
  "knowledge/read": LIBRARY,
  "knowledge/roll_back": LIBRARY,
  "knowledge/search": ["memory", ...LIBRARY],
  "knowledge/set_up": LIBRARY,
  "layer/list": ["storage"],
  "memory/history": ["memory"],
  "memory/list": ["memory"],
  "message/list": ["log"],
  "module/list": LIBRARY,
  "notify/status": ["notifications", "settings", "inbox", "turns", "focus"],
  "output/read": [],
  "overview/get": ["workspaces", "turns", "inbox", "goals", "tasks", "triggers", "usage", ...FILES],
  "plan/get": ["turns"],
  "port/list": ["jobs"],
  "pr/draft": ["turns", "pull_requests", ...FILES],
  "pr/status": ["pull_requests"],
  "proposal/list": ["proposals"],
  "provider/discover": ["settings"],
  "provider/list": PROVIDERS,
  "provider/models": PROVIDERS,
  "remote/discover": ["focus"],
  "remote/list": ["remotes", "settings"],
  "review/diff": ["log", ...FILES],
  "review/findings": ["reviews", "turns"],
  "review/list": ["log", ...FILES],
  "rewind/diff": ["log", ...FILES],
  "rewind/preview": ["log", ...FILES],
  "role/list": PROVIDERS,
  "routing/list": ["usage"],
  "rule/list": ["rules"],
  "schedule/next": [],
  "secret/list": ["secrets"],
  "session/context": [],
  "session/get": ["sessions"],
  "session/list": ["sessions", "log"],
  "session/meter": ["settings", "usage"],
  "session/search": ["sessions"],
  "session/tree": ["sessions", "log"],
  "settings/get": ["settings"],
  "storage/list": ["storage"],
  "task/get": ["tasks", "goals", "turns", "usage", ...FILES],
  "task/list": ["tasks"],
  "team/letters": ["tasks"],
  "trigger/history": ["triggers", "watches", "turns", "inbox"],
  "trigger/list": ["triggers"],
  "turn/list": ["log", "storage"],
  "usage/report": ["usage"],
  "workspace/inspect": ["connectors", ...LIBRARY],
  "workspace/list": ["workspaces", "focus"],
  "worktree/changes": FILES,
  "worktree/diff": FILES,
  "worktree/list": ["turns", ...FILES],
} as const satisfies { [Name in keyof Operations]?: readonly Cause[] };

export type QueryName = keyof typeof CAUSES;

/** The options of one query that has more causes than its operation. */
export function alsoOn(...causes: Cause[]): { meta: { causes: Cause[] } } {
  return { meta: { causes } };
}

declare module "@tanstack/react-query" {
  interface Register {
    queryMeta: { causes?: Cause[] };
  }
}

const declared: Partial<Record<string, readonly Cause[]>> = CAUSES;

export function causesOf(name: unknown, more: Cause[] = []): Cause[] {
  return [...(declared[String(name)] ?? []), ...more];
}

/** Every topic that a query follows, for a client that may have missed signals. */
export const EVERY_TOPIC: Topic[] = [...new Set<Cause>(Object.values(CAUSES).flat())].filter(
  (cause) => cause !== "log" && cause !== "focus",
);
