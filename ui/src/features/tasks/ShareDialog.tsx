import type { ReactNode } from "react";
import { change } from "@/api/client";
import { openDialog } from "@/components/Dialog";
import { Field, Input, Segmented } from "@/components/Form";
import { FormDialog } from "@/components/FormDialog";
import { toast } from "@/components/Toasts";
import { showBoard } from "@/features/board/view";
import { useFields } from "@/lib/fields";
import { t } from "./strings";

const WAYS = ["pack", "unpack"] as const;

export function sharePlans(workspace: string): void {
  openDialog((close) => <ShareDialog workspace={workspace} onClose={close} />);
}

function ShareDialog({ workspace, onClose }: { workspace: string; onClose(): void }): ReactNode {
  const { values, set, bind } = useFields({
    way: "pack" as (typeof WAYS)[number],
    path: "plans.tar.gz",
  });
  const { way } = values;
  const path = values.path.trim();
  async function run(): Promise<void> {
    if (way === "pack") {
      return toast(t("share.packed", { path: await change("plan/share", { workspace, path }) }));
    }
    const tasks = await change("plan/import", { workspace, path });
    toast(t("share.unpacked", { count: tasks.length }));
    if (tasks[0]) showBoard(tasks[0].workspace, tasks[0].board);
  }
  return (
    <FormDialog
      title={t("share")}
      verb={t(`share.${way}`)}
      ready={path !== ""}
      submit={run}
      onClose={onClose}
    >
      <div>
        <Segmented
          label={t("share")}
          value={way}
          choices={WAYS.map((value) => ({ value, label: t(`share.${value}`) }))}
          onChange={(chosen) => set({ way: chosen })}
        />
      </div>
      <p className="text-muted">{t(`share.${way}.hint`)}</p>
      <Field label={t("share.path")}>
        <Input {...bind("path")} />
      </Field>
    </FormDialog>
  );
}
