import { clsx } from "clsx";
import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { TONES, type Tone } from "./Status";

/** A quiet line of the transcript, about something that happened beside the conversation. */
export function EventLine(props: {
  icon: LucideIcon;
  tone?: Tone;
  action?: { label: string; run(): void } | false;
  children: ReactNode;
}): ReactNode {
  const { icon: Icon, tone = "muted", action, children } = props;
  return (
    <p className="flex gap-2 py-1 text-muted wrap-anywhere">
      <Icon className={clsx("mt-0.5", TONES[tone])} />
      <span className="min-w-0">
        {children}
        {action && (
          <button
            type="button"
            className="-my-0.5 ml-2 h-6 text-accent hover:underline"
            onClick={action.run}
          >
            {action.label}
          </button>
        )}
      </span>
    </p>
  );
}
