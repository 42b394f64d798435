import type { ReactNode } from "react";
import { act } from "@/api/client";
import type { Bot, BotState } from "@/api/generated";
import { Badge } from "@/components/Status";
import { t } from "./strings";

export type BotProps = { bot: Bot };

export function isPutAway({ state }: Bot): boolean {
  return state === "archived" || state === "trashed";
}

export function setState({ name }: Bot, state: BotState): void {
  void act("bot/set_state", { bot: name, state });
}

export function StateBadge({ bot: { state } }: BotProps): ReactNode {
  const tone = state === "active" ? "done" : state === "paused" ? "needs" : "muted";
  return <Badge tone={tone}>{t(`state-${state}`)}</Badge>;
}

export function shortRevision(id: string): string {
  return id.slice(0, 8);
}
