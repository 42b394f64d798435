import { type ReactNode, useState } from "react";
import type { EventOf } from "@/app/registry";
import { openDialog } from "@/components/Dialog";
import { submitOnEnter, TextArea } from "@/components/Form";
import { FormDialog } from "@/components/FormDialog";
import { textOf } from "@/lib/text";
import { resend } from "./moves";
import { t } from "./strings";

export function editMessage(event: EventOf<"user_message">): void {
  openDialog((close) => <EditDialog event={event} onClose={close} />);
}

function EditDialog(props: { event: EventOf<"user_message">; onClose(): void }): ReactNode {
  const { event, onClose } = props;
  const [text, setText] = useState(textOf(event.parts));
  const attached = event.parts.filter(({ kind }) => kind !== "text").length;
  return (
    <FormDialog
      wide
      title={t("edit")}
      description={t("edit-hint")}
      verb={t("edit-send")}
      ready={text.trim() !== "" || attached > 0}
      submit={() => resend(event, text)}
      onClose={onClose}
    >
      <TextArea
        autoFocus
        rows={6}
        aria-label={t("edit-text")}
        className="text-prose"
        value={text}
        onFocus={({ target }) => target.setSelectionRange(text.length, text.length)}
        onChange={({ target }) => setText(target.value)}
        onKeyDown={submitOnEnter}
      />
      {attached > 0 && <p className="text-muted">{t("edit-attached", { count: attached })}</p>}
    </FormDialog>
  );
}
