import type { ReactNode } from "react";
import { change } from "@/api/client";
import type { Session } from "@/api/generated";
import type { SessionProps } from "@/app/registry";
import { openDialog } from "@/components/Dialog";
import { Input } from "@/components/Form";
import { FormDialog } from "@/components/FormDialog";
import { useFields } from "@/lib/fields";
import { t } from "./strings";

export function renameSession(session: Session): void {
  openDialog((close) => <RenameDialog session={session} onClose={close} />);
}

function RenameDialog({ session, onClose }: SessionProps & { onClose(): void }): ReactNode {
  const { values, bind } = useFields({ title: session.title });
  const title = values.title.trim();
  return (
    <FormDialog
      title={t("rename-action")}
      ready={title !== ""}
      submit={() => change("session/update", { session: session.id, changes: { title } })}
      onClose={onClose}
    >
      <Input aria-label={t("title")} {...bind("title")} />
    </FormDialog>
  );
}
