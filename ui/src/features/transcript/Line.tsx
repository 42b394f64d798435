import { clsx } from "clsx";
import type { ReactNode } from "react";
import { Chevron } from "@/components/Chevron";

type LineProps = {
  icon: ReactNode;
  verb: string;
  object?: ReactNode;
  /** At the line's end: the result and the time. */
  end?: ReactNode;
  open: boolean;
  onToggle(): void;
  children: ReactNode;
};

/** One line of the transcript that unfolds. */
export function Line({ icon, verb, object, end, open, onToggle, children }: LineProps): ReactNode {
  return (
    <>
      <button
        type="button"
        data-fold
        aria-expanded={open}
        onClick={onToggle}
        className="group/line -mx-2 flex h-7 w-[calc(100%+16px)] items-center gap-2 rounded-control px-2 text-left text-muted transition-colors hover:bg-hover"
      >
        {icon}
        <span className="flex min-w-0 items-baseline gap-2">
          <span className={object ? "shrink-0" : "truncate"}>{verb}</span>{" "}
          {object && <span className="code truncate text-ink">{object}</span>}
        </span>
        <Chevron
          open={open}
          className={clsx(
            "-ml-1",
            !open && "opacity-0 group-hover/line:opacity-100 group-focus-visible/line:opacity-100",
          )}
        />
        <span className="ml-auto flex shrink-0 items-center gap-3 text-detail tabular-nums">
          {end}
        </span>
      </button>
      {open && <div className="flex flex-col gap-2 pt-0.5 pb-2 pl-6 empty:hidden">{children}</div>}
    </>
  );
}
