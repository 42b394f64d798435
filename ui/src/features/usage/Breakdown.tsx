import { clsx } from "clsx";
import { type ReactNode, useState } from "react";
import type { UsageGroup, UsageRow } from "@/api/generated";
import { titleOf } from "@/api/sessions";
import { href } from "@/app/navigation";
import { Button } from "@/components/Button";
import { formatDay, formatNumber } from "@/lib/format";
import { scrollable } from "@/lib/scrollable";
import { common } from "@/lib/strings";
import { baseName } from "@/lib/text";
import { METRICS, type Metric, show } from "./metrics";
import { t } from "./strings";

const PAGE = 50;
const FIGURE = "w-24 pl-3 text-right whitespace-nowrap";
/** A narrow table keeps the name, the requests and the chosen metric. */
const WIDE_ONLY = "max-md:hidden";

function Name({ by, row: { key, label } }: { by: UsageGroup; row: UsageRow }): ReactNode {
  if (by === "day") return formatDay(key);
  if (by === "workspace") return baseName(key);
  if (by === "model") return label;
  return (
    <a href={href("session", key)} className="hover:underline">
      {titleOf({ title: label })}
    </a>
  );
}

/** A table, with a bar in each row for the chosen metric. */
export function Breakdown(props: { rows: UsageRow[]; by: UsageGroup; metric: Metric }): ReactNode {
  const { by, metric } = props;
  const [limit, setLimit] = useState(PAGE);
  const size = (row: UsageRow): number => metric.of(row) ?? 0;
  const rows =
    by === "day" ? props.rows.toReversed() : props.rows.toSorted((a, b) => size(b) - size(a));
  const top = rows.reduce((most, row) => Math.max(most, size(row)), Number.MIN_VALUE);
  return (
    <div ref={scrollable} className="overflow-x-auto">
      <table className="w-full table-fixed md:min-w-160 tabular-nums">
        <thead>
          <tr className="h-7 border-b text-detail text-muted *:font-normal">
            <th className="text-left">{t(`by-${by}`)}</th>
            <td className={WIDE_ONLY} />
            <th className={FIGURE}>{t("requests")}</th>
            {METRICS.map((each) => (
              <th key={each.id} className={clsx(FIGURE, each !== metric && WIDE_ONLY)}>
                {t(`metric-${each.id}`)}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, limit).map((row) => (
            <tr key={row.key} className="h-9 border-b">
              <td title={row.label} className="truncate pr-3">
                <Name by={by} row={row} />
              </td>
              <td className={WIDE_ONLY}>
                <div
                  className="h-2 rounded-[2px] bg-accent"
                  style={{ width: `${(100 * size(row)) / top}%` }}
                />
              </td>
              <td className={clsx(FIGURE, "text-muted")}>{formatNumber(row.requests)}</td>
              {METRICS.map((each) => (
                <td
                  key={each.id}
                  className={clsx(FIGURE, each !== metric && ["text-muted", WIDE_ONLY])}
                >
                  {show(each, row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > limit && (
        <Button className="mt-3" onClick={() => setLimit(limit + PAGE)}>
          {common("more")}
        </Button>
      )}
    </div>
  );
}
