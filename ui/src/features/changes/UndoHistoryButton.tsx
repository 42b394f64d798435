import { FileClock } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "@/components/Button";
import { deferredAction } from "@/components/deferred";
import { t } from "./strings";

export const showUndoHistory = deferredAction(() => import("./UndoHistory"), "showUndoHistory");

export function UndoHistoryButton({ workspace }: { workspace: string }): ReactNode {
  return (
    <Button variant="ghost" icon={FileClock} onClick={() => showUndoHistory(workspace)}>
      {t("history")}
    </Button>
  );
}
