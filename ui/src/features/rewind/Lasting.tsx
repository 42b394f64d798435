import type { ReactNode } from "react";
import type { RewindPreview, Skipped } from "@/api/generated";
import { Exact } from "@/components/Exact";
import { scrollable } from "@/lib/scrollable";
import { t } from "./strings";

type Item = { what: string; why: string };

function itemOf({ path, reason }: Skipped): Item {
  return { what: path, why: t(`skipped.${reason}`) };
}

/** What a rewind cannot take back. */
export function Lasting(props: Pick<RewindPreview, "skipped" | "commits" | "outside">): ReactNode {
  const { skipped, commits, outside } = props;
  const certain = [
    ...skipped.filter(({ changed }) => changed).map(itemOf),
    ...commits.map(({ id, summary }) => ({
      what: `${id.slice(0, 7)} ${summary}`,
      why: t("commit"),
    })),
    ...[...new Set(outside)].map((what) => ({ what, why: t("outside") })),
  ];
  const unwatched = skipped.filter(({ changed }) => !changed).map(itemOf);
  return (
    <>
      {certain.length > 0 && (
        <section aria-label={t("lasting")} className="flex flex-col gap-1">
          <h3 className="font-medium">{t("lasting")}</h3>
          <Items items={certain} />
        </section>
      )}
      {unwatched.length > 0 && (
        <details className="text-muted">
          <summary className="cursor-default">
            {t("unwatched", { count: unwatched.length })}
          </summary>
          <Items items={unwatched} />
        </details>
      )}
    </>
  );
}

function Items({ items }: { items: Item[] }): ReactNode {
  return (
    <ul ref={scrollable} className="max-h-32 overflow-y-auto">
      {items.map(({ what, why }) => (
        <li key={what} className="flex items-baseline gap-4">
          <span className="code min-w-0 flex-1 wrap-anywhere">
            <Exact text={what} />
          </span>
          <span className="shrink-0 text-detail text-muted">{why}</span>
        </li>
      ))}
    </ul>
  );
}
