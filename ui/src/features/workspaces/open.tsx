import { type ReactNode, useState } from "react";
import { change } from "@/api/client";
import { LOCAL, type Machine, shownMachine } from "@/api/machines";
import { host } from "@/api/transport";
import { navigate } from "@/app/navigation";
import { Button } from "@/components/Button";
import { openDialog } from "@/components/Dialog";
import { MachineMenu } from "@/components/MachineMenu";
import { OnMachine } from "@/components/OnMachine";
import { toastError } from "@/components/Toasts";
import { addRemote } from "@/features/remotes/dialogs";
import { FolderDialog } from "./FolderDialog";
import { t } from "./strings";

export async function openWorkspace(workspace: string, machine = shownMachine()): Promise<void> {
  const { path } = await change("workspace/open", { workspace }, machine);
  navigate("home", path, machine);
}

/** Asks for a folder, and starts a session's page there. */
export function chooseWorkspace(): void {
  chooseWorkspaceOn(shownMachine());
}

export function chooseWorkspaceOn(machine: Machine): void {
  openDialog((close) => <WorkspaceDialog first={machine} onClose={close} />);
}

function WorkspaceDialog({ first, onClose }: { first: Machine; onClose(): void }): ReactNode {
  const [machine, setMachine] = useState(first);
  return (
    <OnMachine machine={machine}>
      <FolderDialog
        onChoose={(path) => openWorkspace(path, machine)}
        onBrowse={machine === LOCAL ? host.pickFolder && browse : undefined}
        onClose={onClose}
      >
        <MachineMenu value={machine} onChange={setMachine} />
        <Button variant="ghost" onClick={() => addRemote()}>
          {t("on-another-machine")}
        </Button>
      </FolderDialog>
    </OnMachine>
  );
}

async function browse(): Promise<string | null | undefined> {
  return host.pickFolder?.().catch(toastError);
}
