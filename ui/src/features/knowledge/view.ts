import { create } from "zustand";
import { navigate } from "@/app/navigation";

export const TABS = ["library", "graph", "memory", "health"] as const;

export type Tab = (typeof TABS)[number];

/** A text that is being edited, and the version that it was made from. A new file has none. */
export type Edit = { text: string; version?: string };

type View = {
  tab: Tab;
  /** The open file of each workspace. */
  open: Record<string, string | undefined>;
  /** By workspace and path. They outlast a look at another file or page. */
  edits: Record<string, Edit | undefined>;
};

export const useView = create<View>(() => ({ tab: "library", open: {}, edits: {} }));

export function select(workspace: string, path: string | undefined): void {
  useView.setState(({ open }) =>
    path?.startsWith("memory:")
      ? { tab: "memory" }
      : { tab: "library", open: { ...open, [workspace]: path } },
  );
}

export function showKnowledge(workspace: string, path: string): void {
  select(workspace, path);
  navigate("knowledge", workspace);
}

export function useEdit(workspace: string, path: string): Edit | undefined {
  return useView(({ edits }) => edits[`${workspace}\n${path}`]);
}

export function setEdit(workspace: string, path: string, edit: Edit | undefined): void {
  useView.setState(({ edits }) => ({ edits: { ...edits, [`${workspace}\n${path}`]: edit } }));
}
