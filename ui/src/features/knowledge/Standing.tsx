import type { ReactNode } from "react";
import type { Standing } from "@/api/generated";
import { Badge } from "@/components/Status";
import { t } from "./strings";

export function StandingBadge({ status }: { status: Standing }): ReactNode {
  if (status === "stable") return null;
  return <Badge tone={status === "stale" ? "needs" : "muted"}>{t(`standing-${status}`)}</Badge>;
}
