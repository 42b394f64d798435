import type { ReactNode } from "react";
import type { LinkState } from "@/api/generated";
import { Badge } from "@/components/Status";
import { t } from "./strings";

const TONES = {
  unused: "muted",
  connecting: "muted",
  connected: "done",
  lost: "needs",
  failed: "failed",
} as const;

export function LinkBadge({ state: { kind } }: { state: LinkState }): ReactNode {
  return <Badge tone={TONES[kind]}>{t(`state-${kind}`)}</Badge>;
}
