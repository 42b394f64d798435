import { CornerDownRight, ListEnd, Pencil, X } from "lucide-react";
import type { ReactNode } from "react";
import { act, useOperation } from "@/api/client";
import type { SessionProps } from "@/app/registry";
import { IconButton } from "@/components/Button";
import { common } from "@/lib/strings";
import { textOf } from "@/lib/text";
import { takeBack } from "./send";
import { t } from "./strings";

/** The messages that the model has not seen yet. */
export function Queue({ session: { id: session } }: SessionProps): ReactNode {
  const { data = [] } = useOperation("message/list", { session });
  if (data.length === 0) return null;
  return (
    <ul aria-label={t("queued")} className="max-h-28 shrink-0 overflow-y-auto pr-2 pl-3">
      {data.map(({ message, parts, delivery }) => (
        <li key={message} className="flex h-7 items-center gap-2 text-muted">
          {delivery === "queue" ? <ListEnd /> : <CornerDownRight />}
          <span className="shrink-0">{t(`delivery-${delivery}`)}</span>
          <span className="flex-1 truncate text-ink">{textOf(parts) || t("attachments")}</span>
          <IconButton
            icon={Pencil}
            label={common("edit")}
            onClick={() => takeBack(session, message)}
          />
          <IconButton
            icon={X}
            label={common("remove")}
            className="-ml-1"
            onClick={() => act("message/withdraw", { session, message })}
          />
        </li>
      ))}
    </ul>
  );
}
