import { common } from "@/lib/strings";
import { ApiError } from "./error";
import { EVERY_TOPIC } from "./topics";
import type { Host, ShellRequest } from "./transport";

const TOKEN_KEY = "tiller.token";
const RECONNECT_MS = 1000;

/** Moves the token out of the address, where a screenshot or a bookmark would give it away. */
function takeToken(): boolean {
  const given = /^#token=(.+)$/.exec(location.hash)?.[1];
  if (!given) return false;
  localStorage.setItem(TOKEN_KEY, decodeURIComponent(given));
  history.replaceState(null, "", location.pathname);
  return true;
}

function token(): string {
  return localStorage.getItem(TOKEN_KEY) ?? "";
}

function hex(text: string): string {
  const bytes = Array.from(new TextEncoder().encode(text));
  return bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

const call: Host["call"] = async (operation, input, signal) => {
  const response = await fetch(`/api/${operation}`, {
    method: "POST",
    headers: {
      Authorization: `Bearer ${token()}`,
      "Content-Type": "application/json",
      // Without this, the engine's messages come as English strings.
      "Tiller-Message-Ids": "1",
    },
    body: JSON.stringify(input),
    signal,
  }).catch(() => {
    throw new ApiError({ code: "unreachable", message: common("unreachable") });
  });
  if (response.ok) return response.json();
  if (response.status === 401) {
    throw new ApiError({ code: "unauthorized", message: common("unauthorized") });
  }
  const status = { code: "internal", message: `${response.status} ${response.statusText}` };
  throw new ApiError(await response.json().catch(() => status));
};

const subscribe: Host["subscribe"] = (onSignals, onConnection) => {
  const url = `${location.origin.replace(/^http/, "ws")}/signals`;
  const socket = new WebSocket(url, ["tiller", `token.${hex(token())}`]);
  socket.onopen = () => {
    onConnection(true);
    onSignals([{ kind: "changed", topics: EVERY_TOPIC }]);
  };
  socket.onmessage = (message: MessageEvent<string>) => onSignals(JSON.parse(message.data));
  socket.onclose = () => {
    onConnection(false);
    setTimeout(() => subscribe(onSignals, onConnection), RECONNECT_MS);
  };
};

export function browserHost(): Host {
  takeToken();
  // A restarted server's address differs only in its fragment, which loads no new page.
  addEventListener("hashchange", () => takeToken() && location.reload());
  const listeners = new Set<(request: ShellRequest) => void>();
  const canNotify = "Notification" in window;
  return {
    native: false,
    call,
    subscribe,
    async openUrl(url) {
      window.open(url, "_blank", "noopener,noreferrer");
    },
    allowNotifications: async () =>
      canNotify && (await Notification.requestPermission()) === "granted",
    async notify(title, body, session, remote) {
      if (!canNotify || Notification.permission !== "granted") return;
      new Notification(title, { body }).onclick = () => {
        window.focus();
        for (const listener of listeners) listener({ kind: "session", session, remote });
      };
    },
    onRequest(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    async show() {},
  };
}
