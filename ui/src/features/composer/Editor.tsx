import { Popover } from "radix-ui";
import { type ClipboardEvent, type KeyboardEvent, type ReactNode, useRef, useState } from "react";
import { flushSync } from "react-dom";
import type { Delivery } from "@/api/generated";
import type { ComposerTarget } from "@/app/registry";
import { attachPaste, isLong } from "./attach";
import { editDraft } from "./drafts";
import { LIST_ID, SuggestionList } from "./SuggestionList";
import { COMPOSER_ID, draftKey } from "./send";
import { t } from "./strings";
import { type Suggestion, triggerAt, useSuggestions } from "./suggestions";

const TYPE =
  "col-start-1 row-start-1 px-3 pt-2.5 pb-1 text-prose whitespace-pre-wrap wrap-anywhere";

type EditorProps = {
  target: ComposerTarget;
  text: string;
  placeholder: string;
  onSubmit(delivery: Delivery): void;
  onFiles(files: File[]): void;
};

/** The composer's text, with the menu of files and commands at its caret. */
export function Editor({ target, text, placeholder, onSubmit, onFiles }: EditorProps): ReactNode {
  const key = draftKey(target);
  const field = useRef<HTMLTextAreaElement>(null);
  const [caret, setCaret] = useState(0);
  const [dismissed, setDismissed] = useState(true);
  const [moved, setMoved] = useState(0);
  const trigger = dismissed ? undefined : triggerAt(text, caret);
  const suggestions = useSuggestions(target, trigger);
  const active = Math.min(moved, suggestions.length - 1);
  const open = suggestions.length > 0;

  function replaceTrigger(word: string, files: string[] = []): void {
    const before = text.slice(0, trigger?.start) + word;
    flushSync(() => {
      editDraft(key, (draft) => ({
        text: before + text.slice(caret),
        files: [...draft.files, ...files],
      }));
      setDismissed(true);
    });
    field.current?.setSelectionRange(before.length, before.length);
  }

  function pick(suggestion: Suggestion): void {
    if ("file" in suggestion) {
      replaceTrigger(`@${suggestion.file} `, [suggestion.file]);
    } else if ("text" in suggestion) {
      replaceTrigger(suggestion.text);
    } else if (suggestion.command.argument) {
      replaceTrigger(`/${suggestion.command.name} `);
    } else {
      replaceTrigger("");
      suggestion.command.run(target, "");
    }
  }

  function onKeyDown(event: KeyboardEvent): void {
    const chosen = suggestions[active];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.shiftKey || event.nativeEvent.isComposing) return;
    if (chosen && step) setMoved((active + step + suggestions.length) % suggestions.length);
    else if (chosen && (event.key === "Enter" || event.key === "Tab")) pick(chosen);
    else if (event.key === "Enter") onSubmit(event.altKey ? "queue" : "steer");
    else return;
    event.preventDefault();
  }

  function onPaste(event: ClipboardEvent): void {
    const pasted = event.clipboardData.getData("text/plain");
    const files = [...event.clipboardData.files];
    if (isLong(pasted)) attachPaste(key, pasted);
    else if (!pasted && files.length > 0) onFiles(files);
    else return;
    event.preventDefault();
  }

  return (
    <Popover.Root open={open} onOpenChange={() => setDismissed(true)}>
      <div className="max-h-[40vh] overflow-y-auto">
        <div className="grid min-h-14 grid-cols-1">
          {/* An unseen copy gives the field its height, and the menu its place. */}
          <div aria-hidden className={`${TYPE} invisible`}>
            {text.slice(0, trigger?.start ?? 0)}
            <Popover.Anchor asChild>
              <span />
            </Popover.Anchor>
            {`${text.slice(trigger?.start ?? 0)}\u200b`}
          </div>
          <textarea
            ref={field}
            id={COMPOSER_ID}
            rows={1}
            aria-label={t("message")}
            aria-autocomplete="list"
            aria-controls={open ? LIST_ID : undefined}
            aria-activedescendant={open ? `${LIST_ID}-${active}` : undefined}
            placeholder={placeholder}
            value={text}
            className={`${TYPE} resize-none overflow-hidden outline-none`}
            onChange={({ target: { value, selectionStart } }) => {
              editDraft(key, () => ({ text: value }));
              setCaret(selectionStart);
              setDismissed(false);
              setMoved(0);
            }}
            onSelect={({ currentTarget }) => setCaret(currentTarget.selectionStart)}
            onKeyDown={onKeyDown}
            onPaste={onPaste}
          />
        </div>
      </div>
      <Popover.Portal>
        <Popover.Content
          role="presentation"
          side="top"
          align="start"
          sideOffset={6}
          alignOffset={-12}
          collisionPadding={8}
          onOpenAutoFocus={(event) => event.preventDefault()}
          onCloseAutoFocus={(event) => event.preventDefault()}
          className="floating max-h-72 w-104 max-w-[calc(100vw-16px)] scroll-py-1 overflow-y-auto p-1"
        >
          <SuggestionList suggestions={suggestions} active={active} onPick={pick} />
        </Popover.Content>
      </Popover.Portal>
    </Popover.Root>
  );
}
