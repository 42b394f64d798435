import { Layers } from "lucide-react";
import type { ReactNode } from "react";
import type { EventOf } from "@/app/registry";
import { EventLine } from "@/components/EventLine";
import { Exact } from "@/components/Exact";
import { t } from "./strings";

export function JobEnded({ event }: { event: EventOf<"job_ended"> }): ReactNode {
  const { job, command, exit_code: code } = event;
  return (
    <EventLine icon={Layers} tone={code ? "failed" : "muted"}>
      {code === null ? t("event-ended", { job }) : t("event-exited", { job, code })}{" "}
      <span className="code">
        <Exact text={command.split("\n")[0] ?? ""} />
      </span>
    </EventLine>
  );
}
