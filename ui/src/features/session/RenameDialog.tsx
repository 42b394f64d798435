import { type ReactNode, useState } from "react";
import { useChange } from "@/api/client";
import type { Session } from "@/api/generated";
import type { SessionProps } from "@/app/registry";
import { Button } from "@/components/Button";
import { Dialog, DialogActions, openDialog } from "@/components/Dialog";
import { Form, Input } from "@/components/Form";
import { ErrorText } from "@/components/States";
import { common } from "@/lib/strings";
import { t } from "./strings";

export function renameSession(session: Session): void {
  openDialog((close) => <RenameDialog session={session} onClose={close} />);
}

function RenameDialog({ session, onClose }: SessionProps & { onClose(): void }): ReactNode {
  const [title, setTitle] = useState(session.title);
  const update = useChange("session/update");
  const save = (): void =>
    update.mutate(
      { session: session.id, changes: { title: title.trim() } },
      { onSuccess: onClose },
    );
  return (
    <Dialog title={t("rename.action")} onClose={onClose}>
      <Form className="flex flex-col gap-3" onSubmit={save}>
        <Input
          aria-label={t("title")}
          value={title}
          onChange={(event) => setTitle(event.target.value)}
        />
        <ErrorText error={update.error} />
        <DialogActions>
          <Button onClick={onClose}>{common("cancel")}</Button>
          <Button type="submit" variant="filled" disabled={!title.trim()} busy={update.isPending}>
            {common("save")}
          </Button>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
