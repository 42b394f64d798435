import { CircleAlert, X } from "lucide-react";
import { Toast } from "radix-ui";
import type { ReactNode } from "react";
import { create } from "zustand";
import { messageOf } from "@/api/error";
import { useShownMachine } from "@/api/machines";
import { common } from "@/lib/strings";
import { Sentence } from "./Sentence";

type Message = {
  text: string;
  failed?: boolean;
  action?: { label: string; run(): void };
  /** What it is about, for `retractToasts`. */
  subject?: string;
};

const useToasts = create<{ messages: Message[] }>(() => ({ messages: [] }));

// Its action would act on the wrong machine. One with a subject only leads there.
useShownMachine.subscribe((now, before) => {
  if (now.machine === before.machine) return;
  useToasts.setState(({ messages }) => ({
    messages: messages.filter(({ action, subject }) => !action || subject),
  }));
});

function dismiss(text: string): void {
  useToasts.setState(({ messages }) => ({ messages: messages.filter((m) => m.text !== text) }));
}

function show(message: Message): void {
  dismiss(message.text);
  useToasts.setState(({ messages }) => ({ messages: [...messages, message] }));
}

export function toast(text: string, action?: Message["action"], subject?: string): void {
  show({ text, action, subject });
}

/** Takes back the news of something that the person now has before them. */
export function retractToasts(isSeen: (subject: string) => boolean): void {
  useToasts.setState(({ messages }) => ({
    messages: messages.filter(({ subject }) => !subject || !isSeen(subject)),
  }));
}

export function toastError(error: unknown): undefined {
  show({ text: messageOf(error), failed: true });
}

export function Toasts(): ReactNode {
  const messages = useToasts((state) => state.messages);
  if (messages.length === 0) return null;
  return (
    <Toast.Provider>
      {messages.map(({ text, failed, action }) => (
        <Toast.Root
          key={text}
          duration={failed ? 12_000 : 6000}
          onOpenChange={() => dismiss(text)}
          onEscapeKeyDown={(event) => {
            event.preventDefault();
            dismiss(text);
          }}
          className="floating flex items-start gap-2 py-1.5 pr-2 pl-3"
        >
          {failed && <CircleAlert className="mt-1 text-failed" />}
          <Toast.Description className="min-w-0 flex-1 py-0.5 wrap-anywhere">
            <Sentence text={text} />
          </Toast.Description>
          {action && (
            <Toast.Action
              altText={action.label}
              onClick={action.run}
              className="h-6 px-1 font-medium text-accent"
            >
              {action.label}
            </Toast.Action>
          )}
          <Toast.Close aria-label={common("close")} className="p-1 text-muted hover:text-ink">
            <X />
          </Toast.Close>
        </Toast.Root>
      ))}
      <Toast.Viewport className="fixed top-1 left-1/2 z-60 flex w-96 max-w-[calc(100vw-24px)] -translate-x-1/2 flex-col gap-1.5 outline-none" />
    </Toast.Provider>
  );
}
