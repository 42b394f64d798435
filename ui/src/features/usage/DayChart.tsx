import { clsx } from "clsx";
import { type ReactNode, useState } from "react";
import type { UsageRow } from "@/api/generated";
import { formatDay } from "@/lib/format";
import { addDays, daysBetween } from "./days";
import { type Metric, show } from "./metrics";
import { t } from "./strings";

/** The least of 1, 2, 4, 6, 8 and 10 times a power of ten that holds `value`. */
function roundUp(value: number): number {
  if (value <= 0) return 1;
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 4, 6, 8].find((step) => step * power >= value) ?? 10);
}

/** A bar for each day, the idle ones too. The table below has the same figures as text. */
export function DayChart(props: { rows: UsageRow[]; since?: string; metric: Metric }): ReactNode {
  const { rows, since, metric } = props;
  const [pointed, setPointed] = useState<string>();
  const byDay = new Map(rows.map((row) => [row.key, row]));
  const last = [addDays(0), rows.at(-1)?.key ?? ""].sort()[1] as string;
  const first = since ?? ([addDays(-6), rows[0]?.key ?? last].sort()[0] as string);
  const days = daysBetween(first, last);
  const top = roundUp(Math.max(0, ...rows.map((row) => metric.of(row) ?? 0)));
  const pointedRow = pointed ? byDay.get(pointed) : undefined;
  const title = t(`chart-${metric.id}`);

  return (
    <figure aria-label={title} className="flex flex-col gap-4">
      <figcaption className="flex justify-between gap-4">
        <span className="text-prose font-semibold">{title}</span>
        {pointed && (
          <span className="text-muted tabular-nums">
            {formatDay(pointed)} · {pointedRow ? show(metric, pointedRow) : t("idle")}
          </span>
        )}
      </figcaption>
      <div
        aria-hidden
        className="grid grid-cols-[auto_1fr] gap-x-2 gap-y-1 text-detail text-muted tabular-nums"
      >
        <div className="-my-2 flex min-w-10 flex-col justify-between text-right">
          {[1, 0.5, 0].map((share) => (
            <span key={share}>{metric.format(top * share)}</span>
          ))}
        </div>
        <div
          className="relative flex h-40 min-w-0 border-y"
          onPointerLeave={() => setPointed(undefined)}
        >
          <div className="absolute inset-x-0 top-1/2 border-t" />
          {days.map((day) => {
            const row = byDay.get(day);
            const value = row && metric.of(row);
            return (
              <div
                key={day}
                className="relative flex min-w-0 flex-1 items-end justify-center hover:bg-hover"
                onPointerEnter={() => setPointed(day)}
              >
                {row && (
                  <div
                    className={clsx(
                      "min-h-0.5 w-7/10 max-w-12 rounded-t-[2px]",
                      value === undefined
                        ? "h-full border border-b-0 border-dashed border-input"
                        : "bg-accent",
                    )}
                    style={value === undefined ? undefined : { height: `${(100 * value) / top}%` }}
                  />
                )}
              </div>
            );
          })}
        </div>
        <div className="col-start-2 flex justify-between">
          {[first, days[days.length >> 1] ?? first, last].map((day) => (
            <span key={day}>{formatDay(day)}</span>
          ))}
        </div>
      </div>
    </figure>
  );
}
