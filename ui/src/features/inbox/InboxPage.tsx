import { Inbox } from "lucide-react";
import type { ReactNode } from "react";
import { useOperation } from "@/api/client";
import { PageBody, PageHeader } from "@/components/Page";
import { EmptyState, Loaded } from "@/components/States";
import { formatAge, useNow } from "@/lib/format";
import { SessionLink } from "./Card";
import { ItemCard } from "./ItemCard";
import { t } from "./strings";

export function InboxPage(): ReactNode {
  const inbox = useOperation("inbox/list", {});
  const now = useNow();
  return (
    <>
      <PageHeader title={t("title")} />
      <Loaded query={inbox}>
        {(items) =>
          items.length === 0 ? (
            <EmptyState icon={Inbox}>{t("empty")}</EmptyState>
          ) : (
            <PageBody>
              <div className="flex flex-col gap-4">
                {items.map((item) => (
                  <ItemCard
                    key={item.id}
                    item={item}
                    aside={
                      <>
                        {(item.request.kind === "question" || item.request.kind === "outcome") && (
                          <span className="max-w-48 truncate pr-2">
                            <SessionLink item={item} />
                          </span>
                        )}
                        {formatAge(item.time, now)}
                      </>
                    }
                  />
                ))}
              </div>
            </PageBody>
          )
        }
      </Loaded>
    </>
  );
}
