import type { ReactNode } from "react";
import { Badge } from "@/components/Status";
import { useWaiting } from "./waiting";

export function InboxBadge(): ReactNode {
  const count = useWaiting().length;
  return count > 0 && <Badge tone="needs">{count}</Badge>;
}
