import { Lightbulb } from "lucide-react";
import { memo, type ReactNode } from "react";
import { useStore } from "zustand";
import type { Reply } from "@/api/generated";
import type { Log } from "@/api/log";
import { Markdown } from "@/components/Markdown";
import { useFold } from "./folds";
import { Line } from "./Line";
import { t } from "./strings";

function joined(reply: Reply, kind: "text" | "reasoning"): string {
  return reply.parts.flatMap((part) => (part.kind === kind ? [part.text] : [])).join("\n\n");
}

/** What the model said. Without `reply`, it is the one that streams: a token redraws only this. */
export const ReplyRow = memo(function ReplyRow(props: {
  id: string;
  reply?: Reply;
  log: Log;
}): ReactNode {
  const { id, reply, log } = props;
  const draft = useStore(log.store, (state) => (reply ? undefined : state.draft));
  const text = reply ? joined(reply, "text") : (draft?.text ?? "");
  const reasoning = reply ? joined(reply, "reasoning") : (draft?.reasoning ?? "");
  const [open, toggle] = useFold(id);
  return (
    <>
      {reasoning.trim() && (
        <Line
          icon={<Lightbulb />}
          verb={t(reply || text ? "thought" : "thinking")}
          open={open}
          onToggle={toggle}
        >
          <div className="text-muted [&_.markdown]:text-control">
            <Markdown text={reasoning} streaming={!reply && !text} />
          </div>
        </Line>
      )}
      {text.trim() && (
        <article aria-label={t("agent")} className="py-2">
          <Markdown text={text} streaming={!reply} />
        </article>
      )}
      {(reply?.stop === "length" || reply?.stop === "refused") && (
        <p className="pb-2 text-detail text-needs">{t(`stop-${reply.stop}`)}</p>
      )}
    </>
  );
});
