import { act, useOperation } from "./client";
import type { Settings } from "./generated";

/** The settings; empty while they load, or when the file is broken. */
export function useSettings(): Settings {
  return useOperation("settings/get", {}).data ?? {};
}

/** Changes one setting, such as `["window", "theme"]`. `null` removes it. */
export function setSetting(path: string[], value: unknown): void {
  void act("settings/set", { path, value });
}
