import type { ReactNode } from "react";
import { useOperation } from "@/api/client";
import { Badge } from "@/components/Status";

export function InboxBadge(): ReactNode {
  const count = useOperation("inbox/list", {}).data?.length ?? 0;
  return count > 0 && <Badge tone="needs">{count}</Badge>;
}
