import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from "react";
import { useOperation } from "@/api/client";
import type { ItemId, SessionId, SessionStatus } from "@/api/generated";
import { keyOn, LOCAL, type Machine, shownMachine, useMachine } from "@/api/machines";
import { useMachines } from "@/api/remotes";
import { isBusy, isPersons, knownSession, titleOf } from "@/api/sessions";
import { useSettings } from "@/api/settings";
import { onSignal } from "@/api/signals";
import { host } from "@/api/transport";
import { currentSession, navigate, useRoute } from "@/app/navigation";
import { OnMachine } from "@/components/OnMachine";
import { Boundary } from "@/components/States";
import { retractToasts, toast, toastError } from "@/components/Toasts";
import { onSent } from "@/features/composer/send";
import { summaryOf } from "@/features/inbox/summary";
import { useWaiting } from "@/features/inbox/waiting";
import { common } from "@/lib/strings";
import { t } from "./strings";

const ENDINGS: SessionStatus[] = ["done", "failed", "budget"];
const BODY_CHARACTERS = 200;

/** Whether the page on screen shows by itself what a session waits for. */
function isInSight(session: SessionId, machine: Machine): boolean {
  const { page, param } = useRoute.getState();
  if (page === "inbox") return true;
  if (machine !== shownMachine()) return false;
  const purpose = knownSession(session)?.purpose;
  if (page === "overview" || currentSession() === session) return true;
  return purpose?.kind === "task" && page === "task" && param === purpose.task;
}

/** A task's session is met on its card. */
export function openSession(session: SessionId, machine = shownMachine()): void {
  const purpose = knownSession(session, machine)?.purpose;
  if (purpose?.kind === "task") navigate("task", purpose.task, machine);
  else navigate("session", session, machine);
}

export function Watcher(): ReactNode {
  const wanted = useSettings().window?.notifications ?? true;
  const count = useWaiting().length;

  useEffect(() => {
    document.title = count > 0 ? t("title-waiting", { count }) : t("title");
  }, [count]);

  // A browser asks for leave only after a click or a key, and sending a task is the natural one.
  useEffect(
    () => (wanted ? onSent(() => host.allowNotifications().catch(toastError)) : undefined),
    [wanted],
  );

  return useMachines().map((machine) => (
    <OnMachine key={machine} machine={machine}>
      <Boundary>
        <News notifies={wanted} />
      </Boundary>
    </OnMachine>
  ));
}

/**
 * Tells the person that a session needs them or has finished: the system does when the window is
 * out of sight, a toast when only the session is, and a screen reader always.
 */
function News({ notifies }: { notifies: boolean }): ReactNode {
  const machine = useMachine();
  const inbox = useOperation("inbox/list", {}).data;
  const seen = useRef<Set<ItemId>>(undefined);
  const [announcement, announce] = useState("");

  const tell = useEffectEvent((session: SessionId, title: string, news: string) => {
    const body = news.slice(0, BODY_CHARACTERS);
    const text = t("news", { title, body });
    const open = (): void => openSession(session, machine);
    if (!document.hasFocus()) {
      const remote = machine === LOCAL ? undefined : machine;
      if (notifies) host.notify(title, body, session, remote).catch(toastError);
    } else if (!isInSight(session, machine)) {
      return toast(text, { label: t("open"), run: open }, keyOn(machine, session));
    }
    announce(text);
  });

  useEffect(
    () =>
      onSignal((signal) => {
        if (signal.kind !== "session") return;
        const { session } = signal;
        if (!isPersons(session)) return;
        if (!isBusy(knownSession(session.id, machine)) || !ENDINGS.includes(session.status)) return;
        tell(session.id, titleOf(session), common(`status-${session.status}`));
      }, machine),
    [machine],
  );

  useEffect(() => {
    if (!inbox) return;
    const fresh = inbox.filter(({ id }) => seen.current?.has(id) === false);
    seen.current = new Set(inbox.map(({ id }) => id));
    for (const item of fresh)
      tell(item.root, titleOf({ title: item.session_title }), summaryOf(item));
  }, [inbox]);

  useEffect(() => {
    const prefix = keyOn(machine, "");
    const isSeen = (subject: string): boolean =>
      subject.startsWith(prefix) && isInSight(subject.slice(prefix.length), machine);
    return useRoute.subscribe(() => retractToasts(isSeen));
  }, [machine]);

  return (
    <p aria-live="polite" className="sr-only">
      {announcement}
    </p>
  );
}
