import { BookOpen } from "lucide-react";
import type { ReactNode } from "react";
import type { GivenReason, Session } from "@/api/generated";
import type { EventOf } from "@/app/registry";
import { Output } from "@/components/Code";
import { useFold } from "@/features/transcript/folds";
import { Line } from "@/features/transcript/Line";
import { formatCount } from "@/lib/format";
import { baseName } from "@/lib/text";
import { StandingBadge } from "./Standing";
import { t } from "./strings";
import { showKnowledge } from "./view";

function why(reason: GivenReason): string {
  switch (reason.kind) {
    case "touched":
      return t("why-touched", { file: reason.file });
    case "linked":
      return t("why-linked", { from: baseName(reason.from) });
    case "relevant":
      return reason.words.length > 0
        ? t("why-words", { words: reason.words.join(", ") })
        : t("why-relevant");
    default:
      return t(`why-${reason.kind}`);
  }
}

/** What the model was given, and why. */
export function Given({
  event,
  session,
}: {
  event: EventOf<"knowledge_given">;
  session: Session;
}): ReactNode {
  const [open, toggle] = useFold(`${session.id}.given.${event.seq}`);
  const tokens = event.items.reduce((sum, item) => sum + item.tokens, 0);
  return (
    <Line
      icon={<BookOpen />}
      verb={t("given")}
      object={event.items
        .map(({ path, title }) => (path.startsWith("memory:") ? title : baseName(path)))
        .join(", ")}
      end={t("tokens", { tokens: formatCount(tokens) })}
      open={open}
      onToggle={toggle}
    >
      <ul>
        {event.items.map(({ path, title, extent, reason, status }) => (
          <li key={path} className="flex min-h-6 flex-wrap items-center gap-x-2">
            {/^tiller:|#/.test(path) ? (
              title
            ) : (
              <button
                type="button"
                title={path}
                className="text-left text-accent hover:underline"
                onClick={() => showKnowledge(session.workspace, path)}
              >
                {title}
              </button>
            )}
            <StandingBadge status={status} />
            <span className="text-detail text-muted">
              {t(`extent-${extent}`)} · {why(reason)}
            </span>
          </li>
        ))}
      </ul>
      {event.text && <Output text={event.text} />}
    </Line>
  );
}
