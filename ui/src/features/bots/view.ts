import { create } from "zustand";
import { navigate } from "@/app/navigation";

export const TABS = ["draft", "builder", "runs", "routines", "revisions", "memory"] as const;
export type Tab = (typeof TABS)[number];

/** The tab that each bot's page was left on. */
export const useTabs = create<Record<string, Tab>>(() => ({}));

export function showTab(bot: string, tab: Tab): void {
  useTabs.setState({ [bot]: tab });
}

export function showBot(bot: string, tab?: Tab): void {
  if (tab) showTab(bot, tab);
  navigate("bot", bot);
}
