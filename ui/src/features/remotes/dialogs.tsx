import type { RemoteSettings } from "@/api/generated";
import { openDialog } from "@/components/Dialog";
import { deferred } from "@/components/deferred";

const AddDialog = deferred(() => import("./AddDialog"), "AddDialog");
const ConnectDialog = deferred(() => import("./ConnectDialog"), "ConnectDialog");

export function addRemote(suggested: RemoteSettings = {}): void {
  openDialog((close) => <AddDialog suggested={suggested} onClose={close} />);
}

/** Connects, and shows what stands in the way. `then` follows once the link is up. */
export function connectTo(remote: string, then?: () => void): void {
  openDialog((close) => (
    <ConnectDialog key={remote} remote={remote} onConnected={then ?? close} onClose={close} />
  ));
}
