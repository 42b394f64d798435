import { TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { RewindPreview, Skipped } from "@/api/generated";
import { Exact } from "@/components/Exact";
import { scrollable } from "@/lib/scrollable";
import { isLost, nameOf } from "./lost";
import { t } from "./strings";

type Item = { what: string; why: string };

function itemOf(skipped: Skipped): Item {
  return { what: nameOf(skipped), why: t(`skipped-${skipped.reason}`) };
}

/** What a rewind mends in git, and what it cannot take back. */
export function Lasting(
  props: Pick<RewindPreview, "repairs" | "skipped" | "commits" | "outside">,
): ReactNode {
  const { repairs, skipped, commits, outside } = props;
  const mended = repairs.map(({ repository, kind, name }) => ({
    what: repository,
    why: t(`repair-${kind}`, { name: name ?? "" }),
  }));
  const staying = [
    ...commits.map(({ id, summary }) => ({
      what: `${id.slice(0, 7)} ${summary}`,
      why: t("commit"),
    })),
    ...[...new Set(outside)].map((what) => ({ what, why: t("outside") })),
  ];
  const unwatched = skipped.filter((it) => !isLost(it)).map(itemOf);
  return (
    <>
      <Group title={t("repairs")} items={mended} />
      <Group title={t("lost")} items={skipped.filter(isLost).map(itemOf)} isWarning />
      <Group title={t("lasting")} items={staying} />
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

function Group(props: { title: string; items: Item[]; isWarning?: boolean }): ReactNode {
  const { title, items, isWarning } = props;
  if (items.length === 0) return null;
  return (
    <section aria-label={title} className="flex flex-col gap-1">
      <h3 className="flex items-center gap-1.5 font-medium">
        {isWarning && <TriangleAlert className="text-needs" />}
        {title}
      </h3>
      <Items items={items} />
    </section>
  );
}

function Items({ items }: { items: Item[] }): ReactNode {
  return (
    <ul ref={scrollable} className="max-h-32 overflow-y-auto">
      {items.map(({ what, why }) => (
        <li key={what + why} className="flex items-baseline gap-4">
          <span className="code min-w-0 flex-1 wrap-anywhere">
            <Exact text={what} />
          </span>
          <span className="shrink-0 text-detail text-muted">{why}</span>
        </li>
      ))}
    </ul>
  );
}
