import { type ReactNode, useState } from "react";
import { change } from "@/api/client";
import { rememberSession } from "@/api/sessions";
import { host } from "@/api/transport";
import { asChoices, useUsableWorkspaces } from "@/api/workspaces";
import { navigate } from "@/app/navigation";
import { Button } from "@/components/Button";
import { openDialog } from "@/components/Dialog";
import { Field, Input, SelectField } from "@/components/Form";
import { FormDialog } from "@/components/FormDialog";
import { toastError } from "@/components/Toasts";
import { t } from "./strings";

export function importSession(workspace?: string): void {
  openDialog((close) => <ImportDialog wanted={workspace} onClose={close} />);
}

function ImportDialog({ wanted, onClose }: { wanted?: string; onClose(): void }): ReactNode {
  const workspaces = useUsableWorkspaces();
  const [chosen, setChosen] = useState(wanted);
  const [typed, setTyped] = useState("");
  const workspace = chosen ?? workspaces[0]?.path;
  // File managers copy a path with quotes around it.
  const path = typed.trim().replace(/^(["'])(.*)\1$/, "$2");

  async function run(): Promise<void> {
    if (!workspace) return;
    const session = await change("session/import", { workspace, path });
    rememberSession(session);
    navigate("session", session.id);
  }
  const browse = () => host.pickFile?.().then((file) => file && setTyped(file), toastError);

  return (
    <FormDialog
      title={t("import")}
      description={t("import-hint")}
      verb={t("import-confirm")}
      ready={Boolean(path && workspace)}
      aside={host.pickFile && <Button onClick={browse}>{t("import-browse")}</Button>}
      submit={run}
      onClose={onClose}
    >
      <Field label={t("import-path")}>
        <Input
          autoFocus
          className="code"
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
      </Field>
      {workspace ? (
        <SelectField
          label={t("import-workspace")}
          hint={t("import-workspace-hint")}
          value={workspace}
          choices={asChoices(workspaces)}
          onChange={setChosen}
        />
      ) : (
        <p className="text-muted">{t("import-no-workspace")}</p>
      )}
    </FormDialog>
  );
}
