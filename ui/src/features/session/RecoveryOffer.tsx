import { History, Play, X } from "lucide-react";
import type { ReactNode } from "react";
import { create } from "zustand";
import { persist } from "zustand/middleware";
import { act } from "@/api/client";
import type { Session, SessionId } from "@/api/generated";
import { titleOf, useSessions } from "@/api/sessions";
import { href, useRoute } from "@/app/navigation";
import { Button, IconButton } from "@/components/Button";
import { Banner } from "@/components/States";
import { t } from "./strings";

/** How far each session's log was when the offer was declined. A later crash offers again. */
const useDeclined = create<Record<SessionId, number>>()(
  persist(() => ({}), { name: "tiller.declined" }),
);

function isCutOff({ cut_off, status }: Session): boolean {
  return cut_off && status === "interrupted";
}

/** Offers to go on with the turns that a crash cut off. The session on screen has its own button. */
export function RecoveryOffer(): ReactNode {
  const declined = useDeclined();
  const current = useRoute(({ page, param }) => page === "session" && param);
  const cutOff = (useSessions().data ?? []).filter(isCutOff);
  const offered = cutOff.filter(({ id, last_seq }) => id !== current && declined[id] !== last_seq);
  if (offered.length === 0) return null;

  function resume(): void {
    for (const { id } of offered) void act("session/resume", { session: id });
  }
  function decline(): void {
    useDeclined.setState(Object.fromEntries(cutOff.map((it) => [it.id, it.last_seq])), true);
  }
  const actions = (
    <>
      <Button icon={Play} onClick={resume}>
        {t("recovery-resume", { count: offered.length })}
      </Button>
      <IconButton icon={X} label={t("recovery-decline")} className="-mr-1.5" onClick={decline} />
    </>
  );
  return (
    <Banner icon={History} tone="needs" action={actions}>
      <span className="line-clamp-2">
        {t("recovery", { count: offered.length })}{" "}
        {offered.map((session) => (
          <a
            key={session.id}
            href={href("session", session.id)}
            className="mr-3 font-medium underline decoration-input underline-offset-2"
          >
            {titleOf(session)}
          </a>
        ))}
      </span>
    </Banner>
  );
}
