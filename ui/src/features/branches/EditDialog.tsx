import { useMutation } from "@tanstack/react-query";
import { type KeyboardEvent, type ReactNode, useState } from "react";
import type { EventOf } from "@/app/registry";
import { Button } from "@/components/Button";
import { Dialog, DialogActions } from "@/components/Dialog";
import { Form, TextArea } from "@/components/Form";
import { ErrorText } from "@/components/States";
import { common } from "@/lib/strings";
import { textOf } from "@/lib/text";
import { resend } from "./moves";
import { t } from "./strings";

export function EditDialog(props: { event: EventOf<"user_message">; onClose(): void }): ReactNode {
  const { event, onClose } = props;
  const [text, setText] = useState(textOf(event.parts));
  const send = useMutation({ mutationFn: () => resend(event, text), onSuccess: onClose });
  const attached = event.parts.filter(({ kind }) => kind !== "text").length;
  const ready = (text.trim() !== "" || attached > 0) && !send.isPending;

  function sendOnEnter(key: KeyboardEvent): void {
    if (key.key !== "Enter" || key.shiftKey) return;
    key.preventDefault();
    if (ready) send.mutate();
  }

  return (
    <Dialog wide title={t("edit")} description={t("edit.hint")} onClose={onClose}>
      <Form className="flex flex-col gap-3" onSubmit={send.mutate}>
        <TextArea
          autoFocus
          rows={6}
          aria-label={t("edit.text")}
          className="text-prose"
          value={text}
          onFocus={({ target }) => target.setSelectionRange(text.length, text.length)}
          onChange={({ target }) => setText(target.value)}
          onKeyDown={sendOnEnter}
        />
        {attached > 0 && <p className="text-muted">{t("edit.attached", { count: attached })}</p>}
        <ErrorText error={send.error} />
        <DialogActions>
          <Button onClick={onClose}>{common("cancel")}</Button>
          <Button type="submit" variant="filled" disabled={!ready} busy={send.isPending}>
            {t("edit.send")}
          </Button>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
