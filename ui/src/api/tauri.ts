import { Channel, invoke } from "@tauri-apps/api/core";
import { getCurrentWindow } from "@tauri-apps/api/window";
import { open } from "@tauri-apps/plugin-dialog";
import {
  isPermissionGranted,
  requestPermission,
  sendNotification,
} from "@tauri-apps/plugin-notification";
import { openUrl } from "@tauri-apps/plugin-opener";
import { ApiError } from "./error";
import type { Signal, Error as WireError } from "./generated";
import type { Host } from "./transport";

async function allowNotifications(): Promise<boolean> {
  return (await isPermissionGranted()) || (await requestPermission()) === "granted";
}

export const tauriHost: Host = {
  native: true,
  call: (operation, input) =>
    invoke("call", { operation, input }).catch((error: WireError | string) => {
      throw new ApiError(typeof error === "string" ? { code: "internal", message: error } : error);
    }),
  subscribe(onSignals, onConnection) {
    invoke("subscribe", { channel: new Channel<Signal[]>(onSignals) }).then(
      () => onConnection(true),
      () => onConnection(false),
    );
  },
  openUrl: (url) => openUrl(url),
  pickFolder: () => open({ directory: true }),
  pickFile: () => open(),
  allowNotifications,
  async notify(title, body) {
    if (await allowNotifications()) sendNotification({ title, body });
  },
  show: () => getCurrentWindow().show(),
};
