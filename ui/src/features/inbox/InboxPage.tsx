import { Inbox } from "lucide-react";
import type { ReactNode } from "react";
import { useOperation } from "@/api/client";
import { keyOn, LOCAL } from "@/api/machines";
import { MachineTag } from "@/components/MachineMenu";
import { OnMachine } from "@/components/OnMachine";
import { PageBody, PageHeader } from "@/components/Page";
import { Boundary, EmptyState, Loaded } from "@/components/States";
import { formatAge, useNow } from "@/lib/format";
import { SessionLink } from "./Card";
import { ItemCard } from "./ItemCard";
import { t } from "./strings";
import { useWaiting, type Waiting } from "./waiting";

export function InboxPage(): ReactNode {
  return (
    <>
      <PageHeader title={t("title")} />
      <OnMachine machine={LOCAL}>
        <Items />
      </OnMachine>
    </>
  );
}

function Items(): ReactNode {
  const waiting = useWaiting();
  return (
    <Loaded query={useOperation("inbox/list", {})}>
      {() =>
        waiting.length === 0 ? (
          <EmptyState icon={Inbox}>{t("empty")}</EmptyState>
        ) : (
          <PageBody>
            <div className="flex flex-col gap-4">
              {waiting.map((each) => (
                <Item key={keyOn(each.machine, each.item.id)} {...each} />
              ))}
            </div>
          </PageBody>
        )
      }
    </Loaded>
  );
}

function Item({ machine, item }: Waiting): ReactNode {
  const aside = (
    <>
      {(item.request.kind === "question" || item.request.kind === "outcome") && (
        <span className="max-w-48 truncate pr-2">
          <SessionLink item={item} />
        </span>
      )}
      <span className="pr-2 empty:hidden">
        <MachineTag machine={machine} />
      </span>
      {formatAge(item.time, useNow())}
    </>
  );
  return (
    <OnMachine machine={machine}>
      <Boundary>
        <ItemCard item={item} aside={aside} />
      </Boundary>
    </OnMachine>
  );
}
