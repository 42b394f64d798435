import { useIsMutating } from "@tanstack/react-query";
import { MessageCircleQuestion } from "lucide-react";
import type { ReactNode } from "react";
import { call } from "@/api/client";
import { cacheOf, shownMachine } from "@/api/machines";
import {
  type ComposerTarget,
  type EventOf,
  eventRow,
  type Feature,
  type SessionProps,
} from "@/app/registry";
import { Markdown } from "@/components/Markdown";
import { Spinner } from "@/components/Status";
import { toastError } from "@/components/Toasts";
import { EMPTY, restoreDraft } from "@/features/composer/drafts";
import { t } from "./strings";

/** If it gets no answer, the question returns to the composer. */
function ask({ session }: ComposerTarget, question: string): void {
  if (!session) return;
  const cache = cacheOf(shownMachine());
  const asking = cache.getMutationCache().build(cache, {
    mutationKey: ["aside", session.id],
    mutationFn: () => call("session/ask", { session: session.id, question }),
  });
  asking.execute(undefined).catch((error: unknown) => {
    restoreDraft(session.id, { ...EMPTY, text: `/btw ${question}` });
    toastError(error);
  });
}

function Asking({ session }: SessionProps): ReactNode {
  if (useIsMutating({ mutationKey: ["aside", session.id] }) === 0) return null;
  return (
    <p role="status" className="flex items-center gap-2 px-1 text-muted">
      <Spinner />
      {t("asking")}
    </p>
  );
}

function Answered({ event }: { event: EventOf<"side_answered"> }): ReactNode {
  return (
    <aside
      aria-label={t("title")}
      className="my-1.5 flex flex-col gap-1.5 rounded-dialog border border-dashed border-edge px-3 py-2"
    >
      <p className="flex gap-2 font-medium wrap-anywhere">
        <MessageCircleQuestion className="mt-0.5 text-muted" />
        {event.question}
      </p>
      <Markdown text={event.answer} />
      <p className="text-detail text-muted">{t("unseen")}</p>
    </aside>
  );
}

export default {
  docks: [{ id: "aside", Component: Asking }],
  eventRows: [eventRow("side_answered", Answered)],
  slashCommands: [
    {
      name: "btw",
      argument: t("argument"),
      description: t("command"),
      givesWay: true,
      when: ({ session }) => Boolean(session),
      run: ask,
    },
  ],
} satisfies Feature;
