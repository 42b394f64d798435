import type { ReactNode } from "react";
import { formatDuration, useNow } from "@/lib/format";

/** The whole seconds since a moment, counting. */
export function Elapsed({ since }: { since: string }): ReactNode {
  const seconds = Math.floor((useNow(1000) - Date.parse(since)) / 1000);
  return (
    seconds > 0 && (
      <span className="text-detail tabular-nums">{formatDuration(seconds * 1000)}</span>
    )
  );
}
