import type { ReactNode } from "react";
import { allActions, keysOf } from "@/app/actions";
import { Dialog } from "@/components/Dialog";
import { Keys } from "@/components/Tooltip";
import { t } from "./strings";

export function Shortcuts({ onClose }: { onClose(): void }): ReactNode {
  const rows = [
    { label: t("keys-send"), keys: "enter" },
    { label: t("keys-queue"), keys: "alt+enter" },
    { label: t("keys-newline"), keys: "shift+enter" },
    ...allActions().map((action) => ({ label: action.label, keys: keysOf(action) })),
  ];
  return (
    <Dialog calm title={t("keys")} onClose={onClose}>
      <dl className="divide-y">
        {rows.map(
          ({ label, keys }) =>
            keys && (
              <div key={keys} className="flex items-center justify-between gap-4 py-1">
                <dt>{label}</dt>
                <dd>
                  <Keys keys={keys} />
                </dd>
              </div>
            ),
        )}
      </dl>
    </Dialog>
  );
}
