import { clsx } from "clsx";
import { X } from "lucide-react";
import { Dialog as Primitive } from "radix-ui";
import { type ReactNode, useState } from "react";
import { create } from "zustand";
import { useShownMachine } from "@/api/machines";
import { offerFocus } from "@/lib/focus";
import { common } from "@/lib/strings";

type Draw = (close: () => void) => ReactNode;

const useOpenDialog = create<{ draw?: Draw }>(() => ({}));

// What a dialog holds is about the machine that it was opened on.
useShownMachine.subscribe((now, before) => {
  if (now.machine !== before.machine) useOpenDialog.setState({}, true);
});

/** Shows a dialog from a menu, an action or a command. It takes the place of any other. */
export function openDialog(draw: Draw): void {
  useOpenDialog.setState({ draw });
}

export function OpenDialog(): ReactNode {
  const { draw } = useOpenDialog();
  return draw?.(() => useOpenDialog.setState((now) => (now.draw === draw ? {} : now), true));
}

type DialogProps = {
  title: string;
  description?: string;
  wide?: boolean;
  /** Leaves out the heading and the padding. */
  bare?: boolean;
  /** Focuses no button, so that a stray key decides nothing. */
  calm?: boolean;
  onClose(): void;
  children: ReactNode;
};

/** The openers of the latest dialog, which one that takes its place inherits. */
let lastOpeners: (Element | null)[] = [];

/** Where the focus may go back to, nearest first. A menu's item, or the palette, is gone by then. */
function findOpeners(): (Element | null)[] {
  const focused = document.activeElement;
  const menuButton = focused?.closest("[role=menu]")?.getAttribute("aria-labelledby");
  lastOpeners = [menuButton ? document.getElementById(menuButton) : focused, ...lastOpeners];
  return lastOpeners;
}

function returnFocus(openers: (Element | null)[]): void {
  if (!document.querySelector("[role=dialog]")) lastOpeners = [];
  for (const opener of openers) offerFocus(opener);
}

/** A modal dialog, open for as long as it is mounted. */
export function Dialog(props: DialogProps): ReactNode {
  const { title, description, wide, bare, calm, onClose, children } = props;
  const [openers] = useState(findOpeners);
  return (
    <Primitive.Root open onOpenChange={onClose}>
      <Primitive.Portal>
        <Primitive.Overlay className="fixed inset-0 z-50 bg-scrim motion-safe:animate-appear" />
        <Primitive.Content
          {...(description ? {} : { "aria-describedby": undefined })}
          onOpenAutoFocus={(event) => {
            if (!calm) return;
            event.preventDefault();
            (event.target as HTMLElement).focus();
          }}
          onCloseAutoFocus={(event) => {
            event.preventDefault();
            returnFocus(openers);
          }}
          className={clsx(
            "floating fixed inset-x-3 top-[12vh] mx-auto flex max-h-[80vh] flex-col overflow-y-auto",
            wide ? "max-w-180" : "max-w-130",
            !bare && "gap-4 p-5",
          )}
        >
          <header className={bare ? "sr-only" : "flex flex-col gap-1 pr-6"}>
            <Primitive.Title className="text-heading font-semibold wrap-anywhere">
              {title}
            </Primitive.Title>
            {description && (
              <Primitive.Description className="text-muted wrap-anywhere">
                {description}
              </Primitive.Description>
            )}
          </header>
          {children}
          {!bare && (
            <Primitive.Close
              aria-label={common("close")}
              className="absolute top-5 right-4 rounded-control p-1 text-muted hover:bg-selected hover:text-ink"
            >
              <X />
            </Primitive.Close>
          )}
        </Primitive.Content>
      </Primitive.Portal>
    </Primitive.Root>
  );
}

export function DialogActions({ children }: { children: ReactNode }): ReactNode {
  return <footer className="flex flex-wrap items-center justify-end gap-2 pt-1">{children}</footer>;
}
