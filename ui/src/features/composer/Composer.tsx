import { ArrowUp, ImagePlus, ListEnd, Square } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import type { Delivery } from "@/api/generated";
import { isBusy } from "@/api/sessions";
import { type ComposerTarget, contributions } from "@/app/registry";
import { Slots } from "@/app/Slots";
import { Button, IconButton } from "@/components/Button";
import { tooltip } from "@/components/Tooltip";
import { Attachments } from "./Attachments";
import { attachImages } from "./attach";
import { isEmpty, useDraft } from "./drafts";
import { Editor } from "./Editor";
import { draftKey, focusComposer, stop, submit } from "./send";
import { t } from "./strings";

export function Composer({ target }: { target: ComposerTarget }): ReactNode {
  const { session } = target;
  const key = draftKey(target);
  const draft = useDraft(key);
  const chooser = useRef<HTMLInputElement>(null);
  const [uploads, setUploads] = useState(0);
  const busy = isBusy(session);
  const ready = !isEmpty(draft) && uploads === 0;
  useEffect(focusComposer, []);

  function send(delivery: Delivery): void {
    if (ready) void submit(target, draft, delivery);
    focusComposer();
  }

  async function attach(files: File[]): Promise<void> {
    setUploads((count) => count + 1);
    await attachImages(key, files);
    setUploads((count) => count - 1);
  }

  return (
    <fieldset
      aria-label={t("title")}
      className="min-w-0 rounded-dialog border border-input/60 bg-raised transition-colors has-[textarea:focus]:border-accent"
      onDragOver={(event) => event.dataTransfer.types.includes("Files") && event.preventDefault()}
      onDrop={(event) => {
        if (event.dataTransfer.files.length === 0) return;
        event.preventDefault();
        void attach([...event.dataTransfer.files]);
      }}
    >
      <Attachments draftKey={key} draft={draft} />
      <Editor
        target={target}
        text={draft.text}
        placeholder={t(busy ? "placeholder-busy" : session ? "placeholder" : "placeholder-new")}
        onSubmit={send}
        onFiles={attach}
      />
      <div className="flex items-end gap-1 p-1.5">
        <div className="flex min-w-0 flex-1 flex-wrap items-center gap-0.5">
          <Slots of={contributions("composerControls")} with={{ target }} />
        </div>
        <input
          ref={chooser}
          hidden
          multiple
          type="file"
          accept="image/png,image/jpeg,image/gif,image/webp"
          onChange={({ target: input }) => {
            void attach([...(input.files ?? [])]);
            input.value = "";
          }}
        />
        <IconButton
          icon={ImagePlus}
          label={t("attach")}
          className="size-7"
          onClick={() => chooser.current?.click()}
        />
        <Slots of={contributions("composerButtons")} with={{ target }} />
        {busy && ready && (
          <IconButton
            icon={ListEnd}
            label={t("queue")}
            keys="alt+enter"
            className="size-7"
            onClick={() => send("queue")}
          />
        )}
        {busy && session && (
          <Button {...tooltip(t("stop-hint"), "escape")} onClick={() => stop(session.id)}>
            <Square className="size-2.5 fill-current" />
            {t("stop")}
          </Button>
        )}
        {(!busy || ready) && (
          <Button
            {...tooltip(t(busy ? "steer" : "send"), "enter")}
            variant="filled"
            icon={ArrowUp}
            aria-label={t(busy ? "steer" : "send")}
            busy={uploads > 0}
            disabled={!ready}
            className="w-7 px-0!"
            onClick={() => send("steer")}
          />
        )}
      </div>
    </fieldset>
  );
}
