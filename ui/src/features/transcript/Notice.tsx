import { Info } from "lucide-react";
import type { ReactNode } from "react";
import type { EventOf } from "@/app/registry";

export function Notice({ event }: { event: EventOf<"notice"> }): ReactNode {
  return (
    <p className="flex gap-2 py-1 text-muted wrap-anywhere">
      <Info className="mt-0.5" />
      {event.text}
    </p>
  );
}
