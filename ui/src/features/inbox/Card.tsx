import type { LucideIcon } from "lucide-react";
import { type MouseEvent, type ReactNode, useState } from "react";
import { useChange } from "@/api/client";
import type { Answer, InboxItem } from "@/api/generated";
import { useMachine } from "@/api/machines";
import { titleOf } from "@/api/sessions";
import { href } from "@/app/navigation";
import { Button } from "@/components/Button";
import { Form, Input } from "@/components/Form";
import { toastError } from "@/components/Toasts";
import { focusComposer } from "@/features/composer/send";
import { scrollable } from "@/lib/scrollable";
import { t } from "./strings";

export type CardProps = {
  item: InboxItem;
  /** At the end of the title's line. */
  aside?: ReactNode;
  /** The page around it already shows what it is about. */
  brief?: boolean;
};

/** Answers an item once: the card stays still until the engine has taken it away. */
export function useAnswer(item: InboxItem): { sent: boolean; send(answer: Answer): void } {
  const { mutate, isPending, isSuccess } = useChange("inbox/answer");
  return {
    sent: isPending || isSuccess,
    send(answer) {
      mutate({ item: item.id, answer }, { onError: toastError });
      focusComposer();
    },
  };
}

export function DenyForm(props: { verb?: string; onDeny(answer: Answer): void }): ReactNode {
  const { verb = t("deny"), onDeny } = props;
  const [reason, setReason] = useState("");
  return (
    <Form
      className="flex min-w-0 flex-1 basis-56 gap-2"
      onSubmit={() => onDeny({ kind: "deny", reason: reason.trim() || null })}
    >
      <Input
        aria-label={t("reason")}
        placeholder={t("reason")}
        className="w-0 flex-1 text-ellipsis"
        value={reason}
        onChange={(event) => setReason(event.target.value)}
      />
      <Button type="submit">{verb}</Button>
    </Form>
  );
}

/** The second half of a double click would land on the next card, which nobody has read. */
function dropRepeatedClick(event: MouseEvent): void {
  if (event.detail < 2 || !(event.target as Element).closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}

/** The frame of whatever waits for a person. It never takes the focus by itself. */
export function Card(props: {
  icon: LucideIcon;
  title: string;
  aside?: ReactNode;
  footer: ReactNode;
  children: ReactNode;
}): ReactNode {
  const { icon: Icon, title, aside, footer, children } = props;
  return (
    <section
      data-waiting
      tabIndex={-1}
      aria-label={title}
      onClickCapture={dropRepeatedClick}
      className="flex min-h-0 flex-col gap-2.5 rounded-dialog border border-needs/50 bg-raised p-3 motion-safe:animate-appear"
    >
      <header className="flex items-start gap-2">
        <Icon className="mt-0.75 text-needs" />
        <h2 className="min-w-0 flex-1 text-prose font-medium wrap-anywhere">{title}</h2>
        <span className="flex h-5.5 shrink-0 items-center gap-1 text-detail text-muted tabular-nums">
          {aside}
        </span>
      </header>
      <div
        ref={scrollable}
        className="flex min-h-0 flex-col gap-2.5 overflow-y-auto *:shrink-0 empty:hidden"
      >
        {children}
      </div>
      {footer}
    </section>
  );
}

export function SessionLink({ item }: { item: InboxItem }): ReactNode {
  return (
    <a href={href("session", item.session, useMachine())} className="hover:underline">
      {titleOf({ title: item.session_title })}
    </a>
  );
}
