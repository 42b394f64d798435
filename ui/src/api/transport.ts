import { isTauri } from "@tauri-apps/api/core";
import { browserHost } from "./browser";
import type { Signal } from "./generated";
import { tauriHost } from "./tauri";

/** All that differs between the window and a browser's page. */
export type Host = {
  native: boolean;
  /** `abandon` frees the connection of a call that waits. A browser has only a few. */
  call(operation: string, input: unknown, abandon?: AbortSignal): Promise<unknown>;
  subscribe(onSignals: (signals: Signal[]) => void, onConnection: (up: boolean) => void): void;
  openUrl(url: string): Promise<void>;
  /** The system's folder dialog, where there is one. */
  pickFolder?(): Promise<string | null>;
  pickFile?(): Promise<string | null>;
  /** Asks for leave to notify. A browser wants this to follow a click or a key. */
  allowNotifications(): Promise<boolean>;
  notify(title: string, body: string, onClick: () => void): Promise<void>;
  show(): Promise<void>;
};

export const host: Host = isTauri() ? tauriHost : browserHost();
