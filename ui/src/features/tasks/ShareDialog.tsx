import { type ReactNode, useState } from "react";
import { change } from "@/api/client";
import { ApiError } from "@/api/error";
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
  // The file that the person was told exists. Only a second press replaces it.
  const [existing, setExisting] = useState<string>();
  const force = way === "pack" && existing === path;

  async function pack(): Promise<void> {
    try {
      toast(t("share-packed", { path: await change("plan/share", { workspace, path, force }) }));
    } catch (error) {
      if (!(error instanceof ApiError && error.code === "conflict")) throw error;
      setExisting(path);
      throw new Error(t("share-exists", { path }));
    }
  }
  async function unpack(): Promise<void> {
    const tasks = await change("plan/import", { workspace, path });
    toast(t("share-unpacked", { count: tasks.length }));
    if (tasks[0]) showBoard(tasks[0].workspace, tasks[0].board);
  }
  return (
    <FormDialog
      title={t("share")}
      verb={t(force ? "share-replace" : `share-${way}`)}
      ready={path !== ""}
      submit={way === "pack" ? pack : unpack}
      onClose={onClose}
    >
      <div>
        <Segmented
          label={t("share")}
          value={way}
          choices={WAYS.map((value) => ({ value, label: t(`share-${value}`) }))}
          onChange={(chosen) => set({ way: chosen })}
        />
      </div>
      <p className="text-muted">{t(`share-${way}-hint`)}</p>
      <Field label={t("share-path")}>
        <Input {...bind("path")} />
      </Field>
    </FormDialog>
  );
}
