import type { ReactNode } from "react";
import { change } from "@/api/client";
import type { Task } from "@/api/generated";
import { openDialog } from "@/components/Dialog";
import { Field, Input, TextArea } from "@/components/Form";
import { FormDialog } from "@/components/FormDialog";
import { columnName } from "@/lib/builtin";
import { useFields } from "@/lib/fields";
import { t } from "./strings";

export function waive(task: Task): void {
  openDialog((close) => <WaiveDialog task={task} onClose={close} />);
}

function WaiveDialog({ task, onClose }: { task: Task; onClose(): void }): ReactNode {
  const { values, bind } = useFields({ reason: "", follow_up: "" });
  return (
    <FormDialog
      title={t("waive-title", { column: columnName(task.column) })}
      description={t("waive-hint")}
      verb={t("waive-do")}
      ready={values.reason.trim() !== ""}
      submit={() => change("task/change", { task: task.id, change: { kind: "waive", ...values } })}
      onClose={onClose}
    >
      <Field label={t("waive-reason")}>
        <TextArea autoFocus rows={2} {...bind("reason")} />
      </Field>
      <Field label={t("waive-follow-up")}>
        <Input {...bind("follow_up")} />
      </Field>
    </FormDialog>
  );
}
