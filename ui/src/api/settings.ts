import { useQuery } from "@tanstack/react-query";
import { act, LOCAL_SETTINGS, operationQuery, useOperation } from "./client";
import type { Settings } from "./generated";
import { cacheOf, LOCAL } from "./machines";

/** The settings; empty while they load, or when the file is broken. */
export function useSettings(): Settings {
  const settings = useOperation("settings/get", {}).data ?? {};
  const local = useQuery(operationQuery("settings/get", {}), cacheOf(LOCAL)).data ?? {};
  if (settings === local) return settings;
  return { ...settings, ...Object.fromEntries(LOCAL_SETTINGS.map((key) => [key, local[key]])) };
}

/** Changes one setting, such as `["window", "theme"]`. `null` removes it. */
export function setSetting(path: string[], value: unknown): void {
  void act("settings/set", { path, value });
}
