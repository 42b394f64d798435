import { CircleAlert, X } from "lucide-react";
import { Toast } from "radix-ui";
import type { ReactNode } from "react";
import { create } from "zustand";
import { messageOf } from "@/api/error";
import { common } from "@/lib/strings";

type Message = { text: string; failed?: boolean; action?: { label: string; run(): void } };

const useToasts = create<{ messages: Message[] }>(() => ({ messages: [] }));

function dismiss(text: string): void {
  useToasts.setState(({ messages }) => ({ messages: messages.filter((m) => m.text !== text) }));
}

function show(message: Message): void {
  dismiss(message.text);
  useToasts.setState(({ messages }) => ({ messages: [...messages, message] }));
}

export function toast(text: string, action?: Message["action"]): void {
  show({ text, action });
}

export function toastError(error: unknown): undefined {
  show({ text: messageOf(error), failed: true });
}

export function Toasts(): ReactNode {
  const messages = useToasts((state) => state.messages);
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
          className="floating flex items-start gap-2 py-2 pr-2 pl-3"
        >
          {failed && <CircleAlert className="mt-1 text-failed" />}
          <Toast.Description className="min-w-0 flex-1 py-0.5 wrap-anywhere">
            {text}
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
      <Toast.Viewport className="fixed top-14 right-3 z-60 flex w-88 max-w-[calc(100vw-24px)] flex-col gap-2 outline-none" />
    </Toast.Provider>
  );
}
