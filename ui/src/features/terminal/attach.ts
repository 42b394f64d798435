import type { Terminal } from "@xterm/xterm";
import { callOn } from "@/api/client";
import type { SessionId } from "@/api/generated";
import { shownMachine } from "@/api/machines";
import { toastError } from "@/components/Toasts";
import { coalesce } from "@/lib/coalesce";

function bytesOf(base64: string): Uint8Array {
  return Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
}

/** Joins a screen to the session's shell, which starts if none runs. Ends when the shell does. */
export async function attach(
  terminal: Terminal,
  session: SessionId,
  leave: AbortSignal,
): Promise<void> {
  const machine = shownMachine();
  const size = () => ({ session, columns: terminal.cols, rows: terminal.rows });
  const opened = callOn(machine, "terminal/open", size());
  const whenOpen = (send: () => Promise<unknown>) =>
    coalesce(() =>
      opened.then(
        () => send().catch(toastError),
        () => {},
      ),
    );

  let typed = "";
  // Programs ask the screen questions. Old ones must not be answered again as they are replayed.
  let replaying = false;
  const sendTyped = whenOpen(() => {
    const text = typed;
    typed = "";
    return callOn(machine, "terminal/write", { session, text });
  });
  const typing = terminal.onData((text) => {
    if (replaying && text.startsWith("\x1b")) return;
    typed += text;
    sendTyped();
  });
  const resizing = terminal.onResize(whenOpen(() => callOn(machine, "terminal/resize", size())));

  const seenKey = `tiller.terminal.${session}`;
  const seen = Number(sessionStorage.getItem(seenKey));
  try {
    await opened;
    for (let from = 0, ended = false; !ended; ) {
      const output = await callOn(machine, "terminal/read", { session, from }, leave);
      if (leave.aborted) return;
      replaying = from === 0 && seen > 0 && seen <= output.next;
      await new Promise<void>((drawn) => terminal.write(bytesOf(output.base64), drawn));
      replaying = false;
      ({ next: from, ended } = output);
      sessionStorage.setItem(seenKey, String(ended ? 0 : from));
    }
  } finally {
    typing.dispose();
    resizing.dispose();
  }
}
