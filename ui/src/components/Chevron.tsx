import { clsx } from "clsx";
import { ChevronRight } from "lucide-react";
import type { ReactNode } from "react";

/** The arrow of something that folds. */
export function Chevron({ open, className }: { open: boolean; className?: string }): ReactNode {
  return (
    <ChevronRight
      className={clsx("size-3.5 text-muted transition-transform", open && "rotate-90", className)}
    />
  );
}
