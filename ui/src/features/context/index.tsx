import { FoldVertical, History } from "lucide-react";
import type { ReactNode } from "react";
import { type EventOf, eventRow, type Feature } from "@/app/registry";
import { Output } from "@/components/Code";
import { deferred } from "@/components/deferred";
import { textArgument } from "@/features/tools/Bodies";
import { useFold } from "@/features/transcript/folds";
import { Line } from "@/features/transcript/Line";
import { canCompact, compact, Meter } from "./Meter";
import { t } from "./strings";

const Markdown = deferred(() => import("@/components/Markdown"), "Markdown");

function Compacted({ event }: { event: EventOf<"compacted"> }): ReactNode {
  const [open, toggle] = useFold(`${event.session}:${event.seq}`);
  return (
    <Line
      icon={<FoldVertical />}
      verb={t("compacted", { count: event.replaced })}
      open={open}
      onToggle={toggle}
    >
      <div className="text-muted [&_.markdown]:text-control">
        <Markdown text={event.summary} />
      </div>
      {event.restated && (
        <>
          <p className="text-muted">{t("restated")}</p>
          <Output text={event.restated} />
        </>
      )}
    </Line>
  );
}

export default {
  composerControls: [{ id: "context", order: 30, Component: Meter }],
  eventRows: [eventRow("compacted", Compacted)],
  toolViews: [
    {
      tool: "recall",
      icon: History,
      describe: (props) => ({
        verb: t("recall"),
        object: props.input.entry ? `#${props.input.entry}` : textArgument(props, "query"),
      }),
    },
  ],
  actions: [
    {
      id: "session.compact",
      label: t("action"),
      icon: FoldVertical,
      when: canCompact,
      run: (session) => session && compact(session.id),
    },
  ],
  slashCommands: [
    {
      name: "compact",
      description: t("action"),
      when: ({ session }) => session !== undefined,
      run: ({ session }) => session && compact(session.id),
    },
  ],
} satisfies Feature;
