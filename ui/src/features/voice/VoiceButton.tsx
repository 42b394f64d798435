import { Mic } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useEffect, useRef, useState } from "react";
import { call } from "@/api/client";
import { useSettings } from "@/api/settings";
import type { ComposerTarget } from "@/app/registry";
import { IconButton } from "@/components/Button";
import { Spinner } from "@/components/Status";
import { toast, toastError } from "@/components/Toasts";
import { base64Of } from "@/features/composer/attach";
import { editDraft } from "@/features/composer/drafts";
import { draftKey, focusComposer } from "@/features/composer/send";
import { record } from "./microphone";
import { t } from "./strings";

const isPress = ({ key }: KeyboardEvent): boolean => key === " " || key === "Enter";

/** Listens for as long as it is held, and writes what was said into the draft. */
export function VoiceButton({ target }: { target: ComposerTarget }): ReactNode {
  const { voice } = useSettings();
  const [phase, setPhase] = useState<"idle" | "listening" | "writing">("idle");
  const [level, setLevel] = useState(0);
  const letGo = useRef<() => void>(undefined);
  const release = (): void => letGo.current?.();
  useEffect(() => () => letGo.current?.(), []);

  async function dictate(): Promise<void> {
    const released = new Promise<void>((resolve) => {
      letGo.current = resolve;
    });
    setPhase("listening");
    const speech = await record(released, setLevel);
    if (!speech) return toast(t("hold"));
    setPhase("writing");
    const said = (await call("voice/transcribe", { base64: await base64Of(speech) })).trim();
    if (!said) return toast(t("silence"));
    editDraft(draftKey(target), ({ text }) => ({ text: `${text.replace(/\S$/, "$& ")}${said}` }));
    focusComposer();
  }

  function press(): void {
    if (phase !== "idle") return;
    dictate()
      .catch(toastError)
      .finally(() => {
        setPhase("idle");
        setLevel(0);
      });
  }

  if (!voice) return null;
  return (
    <span className="flex items-center gap-1.5">
      {phase === "listening" && (
        <meter aria-label={t("level")} className="level" value={Math.sqrt(level)} />
      )}
      {phase === "writing" && (
        <span role="status" aria-label={t("writing")} className="text-muted">
          <Spinner />
        </span>
      )}
      <IconButton
        icon={Mic}
        label={t("talk")}
        aria-pressed={phase === "listening"}
        className="size-7 touch-none aria-pressed:text-accent!"
        onPointerDown={(event) => {
          if (event.button !== 0) return;
          event.currentTarget.setPointerCapture(event.pointerId);
          press();
        }}
        onLostPointerCapture={release}
        onKeyDown={(event) => isPress(event) && !event.repeat && press()}
        onKeyUp={(event) => isPress(event) && release()}
        onBlur={release}
      />
    </span>
  );
}
