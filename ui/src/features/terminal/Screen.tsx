import "@xterm/xterm/css/xterm.css";
import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import { type ReactNode, useEffect, useRef } from "react";
import type { SessionId } from "@/api/generated";
import { attach } from "./attach";
import { currentTheme } from "./theme";

const SCROLLBACK_LINES = 10_000;
const FONT_SIZE = 12.5;
const fontFamily = getComputedStyle(document.body).getPropertyValue("--font-mono");
// The grid is measured once, so its font must be there first.
await document.fonts.load(`${FONT_SIZE}px ${fontFamily}`).catch(() => []);

/** Ctrl J leaves the terminal, and Ctrl Shift C and V copy and paste. All else goes to the shell. */
function isForShell(terminal: Terminal, event: KeyboardEvent): boolean {
  if (!event.ctrlKey || event.type !== "keydown") return true;
  if (event.shiftKey && event.code === "KeyC") {
    event.preventDefault();
    void navigator.clipboard.writeText(terminal.getSelection());
    return false;
  }
  return event.code !== (event.shiftKey ? "KeyV" : "KeyJ");
}

type ScreenProps = {
  session: SessionId;
  /** The shell ended or, with an error, cannot be reached. */
  onEnd(error?: unknown): void;
};

export function Screen({ session, onEnd }: ScreenProps): ReactNode {
  const holder = useRef<HTMLDivElement>(null);

  useEffect(() => {
    const element = holder.current;
    if (!element) return;
    const terminal = new Terminal({
      fontFamily,
      fontSize: FONT_SIZE,
      lineHeight: 1.2,
      minimumContrastRatio: 4.5,
      scrollback: SCROLLBACK_LINES,
      theme: currentTheme(),
    });
    const fit = new FitAddon();
    terminal.loadAddon(fit);
    terminal.attachCustomKeyEventHandler((event) => isForShell(terminal, event));
    terminal.open(element);
    fit.fit();
    // Not while a message is being typed, nor while the arrow keys move between tabs.
    if (!document.activeElement?.matches(":focus-visible")) terminal.focus();

    const resizes = new ResizeObserver(() => fit.fit());
    resizes.observe(element);
    const themes = new MutationObserver(() => {
      terminal.options.theme = currentTheme();
    });
    themes.observe(document.documentElement, { attributeFilter: ["data-theme"] });

    const leave = new AbortController();
    const end = (error?: unknown) => leave.signal.aborted || onEnd(error);
    attach(terminal, session, leave.signal).then(() => end(), end);
    return () => {
      leave.abort();
      resizes.disconnect();
      themes.disconnect();
      terminal.dispose();
    };
  }, [session, onEnd]);

  return (
    <div className="relative min-h-0 flex-1">
      <div
        ref={holder}
        className="absolute inset-y-2 right-0 left-3 [&_.xterm-viewport]:bg-canvas!"
      />
    </div>
  );
}
