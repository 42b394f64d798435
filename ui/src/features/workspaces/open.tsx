import { change } from "@/api/client";
import { host } from "@/api/transport";
import { navigate } from "@/app/navigation";
import { openDialog } from "@/components/Dialog";
import { toastError } from "@/components/Toasts";
import { FolderDialog } from "./FolderDialog";

export async function openWorkspace(workspace: string): Promise<void> {
  const { path } = await change("workspace/open", { workspace });
  navigate("home", path);
}

/** Asks for a folder, and starts a session's page there. */
export function chooseWorkspace(): void {
  openDialog((close) => (
    <FolderDialog onChoose={openWorkspace} onBrowse={host.pickFolder && browse} onClose={close} />
  ));
}

async function browse(): Promise<string | null | undefined> {
  return host.pickFolder?.().catch(toastError);
}
