import { isTauri } from "@tauri-apps/api/core";
import { browserHost } from "./browser";
import type { SessionId, Signal } from "./generated";
import { tauriHost } from "./tauri";

/** From a notification, a native menu, the tray, a drop, or a second launch. */
export type ShellRequest =
  | { kind: "session"; session: SessionId; remote?: string | null }
  | { kind: "folder"; path: string }
  | { kind: "files"; files: { name: string; base64: string }[] }
  | { kind: "action"; action: string };

/** All that differs between the window and a browser's page. */
export type Host = {
  native: boolean;
  /** `abandon` frees the connection of a call that waits. A browser has only a few. */
  call(operation: string, input: unknown, abandon?: AbortSignal): Promise<unknown>;
  /** Where signals may have been missed, a `refresh` stands for them. */
  subscribe(onSignals: (signals: Signal[]) => void, onConnection: (up: boolean) => void): void;
  openUrl(url: string): Promise<void>;
  /** The system's folder dialog, where there is one. */
  pickFolder?(): Promise<string | null>;
  pickFile?(): Promise<string | null>;
  /** The system's dialog for saving, which asks before it gives a file that exists. */
  pickFileToSave?(name: string): Promise<string | null>;
  /** Asks for leave to notify. A browser wants this to follow a click or a key. */
  allowNotifications(): Promise<boolean>;
  /** A click on it comes back as a request for that session. */
  notify(title: string, body: string, session: SessionId, remote?: string): Promise<void>;
  /** Hears what the person asks for outside the page, until the returned function is called. */
  onRequest(listener: (request: ShellRequest) => void): () => void;
  /** Serves this workbench to a browser too, and opens it there. */
  openInBrowser?(): Promise<void>;
  show(): Promise<void>;
};

export const host: Host = isTauri() ? tauriHost : browserHost();
