import { useOperation } from "./client";
import type { Workspace } from "./generated";

/** The open workspaces whose folders are still there. */
export function useUsableWorkspaces(): Workspace[] {
  return useOperation("workspace/list", {}).data?.filter(({ missing }) => !missing) ?? [];
}

export function asChoices(workspaces: Workspace[]): { value: string; label: string }[] {
  return workspaces.map(({ path, name }) => ({ value: path, label: name }));
}
