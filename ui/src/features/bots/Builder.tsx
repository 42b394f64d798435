import { WandSparkles } from "lucide-react";
import type { ReactNode } from "react";
import { act } from "@/api/client";
import type { SessionId } from "@/api/generated";
import { useSession } from "@/api/sessions";
import { Button } from "@/components/Button";
import { EmptyState, Loaded } from "@/components/States";
import { Conversation } from "@/features/session/Conversation";
import { scrollable } from "@/lib/scrollable";
import type { BotProps } from "./state";
import { t } from "./strings";
import { showTab } from "./view";

/** The conversation in which the draft is written, beside the draft. */
export function Builder({ bot }: BotProps): ReactNode {
  const begin = (
    <Button onClick={() => act("bot/builder", { bot: bot.name })}>{t("builder-begin")}</Button>
  );
  return (
    <div className="flex min-h-0 flex-1">
      <div className="flex min-w-0 flex-1 flex-col">
        {bot.builder ? (
          <Talk builder={bot.builder} />
        ) : (
          <EmptyState icon={WandSparkles} action={begin}>
            {t("builder-hint")}
          </EmptyState>
        )}
      </div>
      <section
        aria-label={t("file")}
        className="flex w-2/5 flex-col border-l bg-panel max-lg:hidden"
      >
        <header className="flex h-11 shrink-0 items-center justify-between gap-2 px-4">
          <h2 className="font-medium">{t("file")}</h2>
          <Button onClick={() => showTab(bot.name, "draft")}>{t("builder-next")}</Button>
        </header>
        <pre
          ref={scrollable}
          className="code min-h-0 overflow-y-auto px-4 pb-4 whitespace-pre-wrap wrap-anywhere"
        >
          {bot.text}
        </pre>
      </section>
    </div>
  );
}

function Talk({ builder }: { builder: SessionId }): ReactNode {
  return <Loaded query={useSession(builder)}>{(it) => <Conversation session={it} />}</Loaded>;
}
