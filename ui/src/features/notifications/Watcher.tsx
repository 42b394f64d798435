import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from "react";
import { useOperation } from "@/api/client";
import type { ItemId, SessionId, SessionStatus } from "@/api/generated";
import { isBusy, isPersons, knownSession, titleOf } from "@/api/sessions";
import { useSettings } from "@/api/settings";
import { onSignal } from "@/api/signals";
import { host } from "@/api/transport";
import { currentSession, navigate, useRoute } from "@/app/navigation";
import { retractToasts, toast, toastError } from "@/components/Toasts";
import { onSent } from "@/features/composer/send";
import { summaryOf } from "@/features/inbox/summary";
import { common } from "@/lib/strings";
import { t } from "./strings";

const ENDINGS: SessionStatus[] = ["done", "failed", "budget"];
const BODY_CHARACTERS = 200;

/** Whether the page on screen shows by itself what a session waits for. */
function isInSight(session: SessionId): boolean {
  const { page, param } = useRoute.getState();
  const purpose = knownSession(session)?.purpose;
  if (page === "inbox" || page === "overview" || currentSession() === session) return true;
  return purpose?.kind === "task" && page === "task" && param === purpose.task;
}

/** A task's session is met on its card. */
export function openSession(session: SessionId): void {
  const purpose = knownSession(session)?.purpose;
  if (purpose?.kind === "task") navigate("task", purpose.task);
  else navigate("session", session);
}

/**
 * Tells the person that a session needs them or has finished: the system does when the window is
 * out of sight, a toast when only the session is, and a screen reader always.
 */
export function Watcher(): ReactNode {
  const wanted = useSettings().window?.notifications ?? true;
  const inbox = useOperation("inbox/list", {}).data;
  const seen = useRef<Set<ItemId>>(undefined);
  const [announcement, announce] = useState("");

  const tell = useEffectEvent((session: SessionId, title: string, news: string) => {
    const body = news.slice(0, BODY_CHARACTERS);
    const text = t("news", { title, body });
    const open = (): void => openSession(session);
    if (!document.hasFocus()) {
      if (wanted) host.notify(title, body, session).catch(toastError);
    } else if (!isInSight(session)) {
      return toast(text, { label: t("open"), run: open }, session);
    }
    announce(text);
  });

  useEffect(
    () =>
      onSignal((signal) => {
        if (signal.kind !== "session") return;
        const { session } = signal;
        if (!isPersons(session)) return;
        if (!isBusy(knownSession(session.id)) || !ENDINGS.includes(session.status)) return;
        tell(session.id, titleOf(session), common(`status-${session.status}`));
      }),
    [],
  );

  useEffect(() => {
    if (!inbox) return;
    const fresh = inbox.filter(({ id }) => seen.current?.has(id) === false);
    seen.current = new Set(inbox.map(({ id }) => id));
    for (const item of fresh)
      tell(item.root, titleOf({ title: item.session_title }), summaryOf(item));
    document.title = inbox.length > 0 ? t("title-waiting", { count: inbox.length }) : t("title");
  }, [inbox]);

  useEffect(() => useRoute.subscribe(() => retractToasts(isInSight)), []);

  // A browser asks for leave only after a click or a key, and sending a task is the natural one.
  useEffect(
    () => (wanted ? onSent(() => host.allowNotifications().catch(toastError)) : undefined),
    [wanted],
  );

  return (
    <p aria-live="polite" className="sr-only">
      {announcement}
    </p>
  );
}
