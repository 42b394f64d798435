import { clsx } from "clsx";
import {
  Circle,
  CircleAlert,
  CircleCheck,
  CircleDashed,
  CircleSlash,
  CircleX,
  Clock,
  LoaderCircle,
  type LucideIcon,
} from "lucide-react";
import type { ReactNode } from "react";
import type { Task, TaskState } from "@/api/generated";
import { TONES, type Tone } from "@/components/Status";
import { t } from "./strings";

/** Two states say more than the engine's: it waits at a gate, or for a person to start it. */
export type Shown = TaskState | "gate" | "parked";

const LOOKS: Record<Shown, [LucideIcon, Tone]> = {
  parked: [Circle, "muted"],
  pending: [CircleDashed, "muted"],
  stranded: [CircleAlert, "needs"],
  ready: [Clock, "muted"],
  running: [LoaderCircle, "accent"],
  waiting: [Clock, "muted"],
  gate: [CircleAlert, "needs"],
  blocked: [CircleAlert, "needs"],
  done: [CircleCheck, "done"],
  failed: [CircleX, "failed"],
  cancelled: [CircleSlash, "muted"],
};

export function StateLabel({ state, children }: { state: Shown; children?: ReactNode }): ReactNode {
  const [Icon, tone] = LOOKS[state];
  return (
    <span
      className={clsx("inline-flex items-center gap-1 text-detail whitespace-nowrap", TONES[tone])}
    >
      <Icon className={clsx("size-3.5", state === "running" && "motion-safe:animate-spin")} />
      {t(`state-${state}`)}
      {children}
    </span>
  );
}

/** `parked` says that its column is one that only a person moves it from. */
export function TaskStatus({ task, parked }: { task: Task; parked?: boolean }): ReactNode {
  const idle = task.state === "ready" || task.state === "waiting";
  return <StateLabel state={task.waitpoint ? "gate" : parked && idle ? "parked" : task.state} />;
}
