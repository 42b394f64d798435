import { Channel, invoke } from "@tauri-apps/api/core";
import { listen } from "@tauri-apps/api/event";
import { open, save } from "@tauri-apps/plugin-dialog";
import { ApiError } from "./error";
import type { Signal, Error as WireError } from "./generated";
import type { Host, ShellRequest } from "./transport";

function rethrow(error: WireError | string): never {
  throw new ApiError(typeof error === "string" ? { code: "internal", message: error } : error);
}

export const tauriHost: Host = {
  native: true,
  call: (operation, input) => invoke("call", { operation, input }).catch(rethrow),
  subscribe(onSignals, onConnection) {
    invoke("subscribe", { channel: new Channel<Signal[]>(onSignals) }).then(
      () => onConnection(true),
      () => onConnection(false),
    );
  },
  openUrl: (url) => invoke<void>("open_url", { url }).catch(rethrow),
  pickFolder: () => open({ directory: true }),
  pickFile: () => open(),
  pickFileToSave: (defaultPath) => save({ defaultPath }),
  allowNotifications: async () => true,
  notify: (title, body, session, remote) => invoke("notify", { title, body, session, remote }),
  onRequest(listener) {
    const listening = listen<ShellRequest>("shell", ({ payload }) => listener(payload));
    return () => void listening.then((stop) => stop());
  },
  openInBrowser: () => invoke("open_in_browser"),
  show: () => invoke("ready"),
};
