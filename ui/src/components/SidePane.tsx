import { clsx } from "clsx";
import { type KeyboardEvent, type PointerEvent, type ReactNode, useEffect, useRef } from "react";
import type { Side } from "@/app/layout";
import { offerFocus } from "@/lib/focus";
import { common } from "@/lib/strings";
import { Boundary } from "./States";

type SidePaneProps = Side & {
  side: "left" | "right";
  width: number;
  limits: [min: number, max: number];
  onResize(width: number): void;
  onClose(): void;
  children: ReactNode;
};

const KEY_STEP = 16;

/** A pane beside the page that can be resized, or, where there is no room, over it. */
export function SidePane(props: SidePaneProps): ReactNode {
  const { open, floats, side, width, onClose, children } = props;
  const pane = useRef<HTMLElement>(null);
  // The keys must not stay with what it covers: there, Esc would stop the turn.
  useEffect(() => {
    const opener = document.activeElement;
    if (!open || !floats || pane.current?.contains(opener)) return;
    pane.current?.focus();
    return () => offerFocus(opener);
  }, [open, floats]);
  if (!open) return null;

  const closeOnEscape = (event: KeyboardEvent): void => {
    if (!floats || event.key !== "Escape" || event.defaultPrevented) return;
    event.preventDefault();
    onClose();
  };
  return (
    <>
      {floats && (
        <button
          type="button"
          aria-label={common("close")}
          className="absolute inset-0 z-30 bg-scrim motion-safe:animate-appear"
          onClick={onClose}
        />
      )}
      <aside
        ref={pane}
        tabIndex={floats ? -1 : undefined}
        style={{ width }}
        onKeyDown={closeOnEscape}
        className={clsx(
          "flex shrink-0 flex-col outline-none",
          side === "left" ? "left-0 border-r bg-panel" : "right-0 border-l bg-canvas",
          floats ? "absolute inset-y-0 z-40 max-w-full shadow-float" : "relative max-w-[60%]",
        )}
      >
        <Boundary>{children}</Boundary>
        {!floats && <Resizer {...props} />}
      </aside>
    </>
  );
}

function Resizer({ side, width, limits: [min, max], onResize }: SidePaneProps): ReactNode {
  const resize = (wanted: number): void =>
    onResize(Math.round(Math.min(max, Math.max(min, wanted))));

  const drag = (event: PointerEvent<HTMLElement>): void => {
    const pane = event.currentTarget.parentElement;
    if (!pane || !event.currentTarget.hasPointerCapture(event.pointerId)) return;
    const { left, right } = pane.getBoundingClientRect();
    resize(side === "left" ? event.clientX - left : right - event.clientX);
  };
  const step = (event: KeyboardEvent): void => {
    const rightwards = { ArrowRight: KEY_STEP, ArrowLeft: -KEY_STEP }[event.key];
    if (rightwards) resize(width + (side === "left" ? rightwards : -rightwards));
  };
  return (
    <hr
      tabIndex={0}
      aria-label={common("resize")}
      aria-orientation="vertical"
      aria-valuenow={width}
      aria-valuemin={min}
      aria-valuemax={max}
      onPointerDown={(event) => {
        event.preventDefault();
        event.currentTarget.setPointerCapture(event.pointerId);
      }}
      onPointerMove={drag}
      onKeyDown={step}
      className={clsx(
        "absolute inset-y-0 z-20 h-full w-1.5 cursor-col-resize touch-none border-0 transition-colors hover:bg-accent/30",
        side === "left" ? "-right-1" : "-left-1",
      )}
    />
  );
}
