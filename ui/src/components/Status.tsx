import { clsx } from "clsx";
import {
  Circle,
  CircleAlert,
  CircleCheck,
  CircleDashed,
  CirclePause,
  CircleStop,
  CircleX,
  LoaderCircle,
  type LucideIcon,
} from "lucide-react";
import type { ReactNode } from "react";
import type { SessionStatus } from "@/api/generated";
import { common } from "@/lib/strings";

export const TONES = {
  muted: "text-muted",
  accent: "text-accent",
  done: "text-done",
  needs: "text-needs",
  failed: "text-failed",
};

export type Tone = keyof typeof TONES;

export function Spinner({ className }: { className?: string }): ReactNode {
  return <LoaderCircle className={clsx("motion-safe:animate-spin", className)} />;
}

const STATUSES: Record<SessionStatus, [LucideIcon, string]> = {
  new: [CircleDashed, TONES.muted],
  running: [LoaderCircle, `${TONES.accent} motion-safe:animate-spin`],
  waiting: [CircleAlert, TONES.needs],
  done: [CircleCheck, TONES.muted],
  failed: [CircleX, TONES.failed],
  budget: [CirclePause, TONES.needs],
  interrupted: [CircleStop, TONES.muted],
};

/** A session's status as a shape, a colour and, for a screen reader, a word. */
export function StatusIcon({ status }: { status: SessionStatus }): ReactNode {
  const [Icon, className] = STATUSES[status] ?? [Circle, TONES.muted];
  return <Icon role="img" aria-label={common(`status-${status}`)} className={className} />;
}

export function Badge({
  tone = "muted",
  children,
}: {
  tone?: Tone;
  children: ReactNode;
}): ReactNode {
  return (
    <span
      className={clsx(
        "inline-flex h-5 shrink-0 items-center gap-1 rounded-chip bg-current/10 px-1.5 text-detail font-medium whitespace-nowrap tabular-nums",
        TONES[tone],
      )}
    >
      {children}
    </span>
  );
}
