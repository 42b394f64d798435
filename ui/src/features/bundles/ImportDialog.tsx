import { type ReactNode, useState } from "react";
import { useChange, useOperation } from "@/api/client";
import type { Session } from "@/api/generated";
import { rememberSession } from "@/api/sessions";
import { host } from "@/api/transport";
import { navigate } from "@/app/navigation";
import { Button } from "@/components/Button";
import { Dialog, DialogActions, openDialog } from "@/components/Dialog";
import { Field, Form, Input, Select } from "@/components/Form";
import { ErrorText } from "@/components/States";
import { toastError } from "@/components/Toasts";
import { common } from "@/lib/strings";
import { t } from "./strings";

export function importSession(workspace?: string): void {
  openDialog((close) => <ImportDialog wanted={workspace} onClose={close} />);
}

function ImportDialog({ wanted, onClose }: { wanted?: string; onClose(): void }): ReactNode {
  const workspaces = (useOperation("workspace/list", {}).data ?? []).filter(
    ({ missing }) => !missing,
  );
  const [chosen, setChosen] = useState(wanted);
  const [typed, setTyped] = useState("");
  const run = useChange("session/import");
  const workspace = chosen ?? workspaces[0]?.path;
  // File managers copy a path with quotes around it.
  const path = typed.trim().replace(/^(["'])(.*)\1$/, "$2");

  function onSuccess(session: Session): void {
    rememberSession(session);
    navigate("session", session.id);
    onClose();
  }
  const browse = () => host.pickFile?.().then((file) => file && setTyped(file), toastError);

  return (
    <Dialog title={t("import")} description={t("import.hint")} onClose={onClose}>
      <Form
        className="flex flex-col gap-3"
        onSubmit={() => workspace && run.mutate({ workspace, path }, { onSuccess })}
      >
        <Field label={t("import.path")}>
          <Input
            autoFocus
            className="code"
            value={typed}
            onChange={(event) => setTyped(event.target.value)}
          />
        </Field>
        {workspace ? (
          <Field label={t("import.workspace")} hint={t("import.workspace.hint")}>
            <Select
              label={t("import.workspace")}
              value={workspace}
              choices={workspaces.map(({ path, name }) => ({ value: path, label: name }))}
              onChange={setChosen}
            />
          </Field>
        ) : (
          <p className="text-muted">{t("import.noWorkspace")}</p>
        )}
        <ErrorText error={run.error} />
        <DialogActions>
          {host.pickFile && (
            <Button className="mr-auto" onClick={browse}>
              {t("import.browse")}
            </Button>
          )}
          <Button onClick={onClose}>{common("cancel")}</Button>
          <Button
            type="submit"
            variant="filled"
            disabled={!path || !workspace}
            busy={run.isPending}
          >
            {t("import.confirm")}
          </Button>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
