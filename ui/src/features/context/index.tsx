import { FoldVertical } from "lucide-react";
import type { ReactNode } from "react";
import { type EventOf, eventRow, type Feature } from "@/app/registry";
import { deferred } from "@/components/deferred";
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
    </Line>
  );
}

export default {
  composerControls: [{ id: "context", order: 30, Component: Meter }],
  eventRows: [eventRow("compacted", Compacted)],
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
