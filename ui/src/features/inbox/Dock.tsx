import { ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useOperation } from "@/api/client";
import type { ItemId } from "@/api/generated";
import { keysFor } from "@/app/actions";
import type { SessionProps } from "@/app/registry";
import { IconButton } from "@/components/Button";
import { deferred } from "@/components/deferred";
import { Keys } from "@/components/Tooltip";
import { t } from "./strings";

const ItemCard = deferred(() => import("./ItemCard"), "ItemCard");

/** What a session or its subagents wait for, one item at a time, above its composer. */
export function Dock({ session }: SessionProps): ReactNode {
  const items = (useOperation("inbox/list", {}).data ?? []).filter(
    (item) => item.session === session.id || item.root === session.id,
  );
  const [chosen, setChosen] = useState<ItemId>();
  const place = Math.max(
    0,
    items.findIndex(({ id }) => id === chosen),
  );
  const item = items[place];
  const keys = keysFor("inbox.enter");
  if (!item) return null;

  const aside =
    items.length > 1 ? (
      <>
        {t("place", { place: place + 1, count: items.length })}
        <IconButton
          icon={ChevronRight}
          label={t("next")}
          onClick={() => setChosen(items[(place + 1) % items.length]?.id)}
        />
      </>
    ) : (
      keys && (
        <span title={t("enter")} className="max-sm:hidden">
          <Keys keys={keys} />
        </span>
      )
    );
  return <ItemCard key={item.id} item={item} aside={aside} />;
}
