import { ExternalLink, Layers, Square } from "lucide-react";
import type { ReactNode } from "react";
import { act, call, useOperation } from "@/api/client";
import type { Job, SessionId } from "@/api/generated";
import { host } from "@/api/transport";
import type { SessionProps } from "@/app/registry";
import { Button, IconButton } from "@/components/Button";
import { Output } from "@/components/Code";
import { Exact } from "@/components/Exact";
import { Popover } from "@/components/Popover";
import { Spinner } from "@/components/Status";
import { toastError } from "@/components/Toasts";
import { t } from "./strings";

/** A job's output and its ports are in no log, so they are asked for while one runs. */
const POLL_MS = 1500;

/** A session's background commands, and the ports on which they listen. */
export function Jobs({ session: { id: session } }: SessionProps): ReactNode {
  const { data: jobs = [] } = useOperation(
    "job/list",
    { session },
    {
      refetchInterval: ({ state }) =>
        state.data?.some(({ running }) => running) === true && POLL_MS,
    },
  );
  const running = jobs.filter((job) => job.running).length;
  if (jobs.length === 0) return null;

  const trigger = (
    <Button variant="ghost" icon={Layers} className={running > 0 ? "text-accent!" : undefined}>
      {running > 0 ? t("running", { count: running }) : t("title")}
    </Button>
  );
  return (
    <>
      <Popover trigger={trigger} className="w-128">
        <ul aria-label={t("title")} className="divide-y overflow-y-auto">
          {jobs.toReversed().map((job) => (
            <JobRow key={job.job} session={session} job={job} />
          ))}
        </ul>
      </Popover>
      {running > 0 && <Ports session={session} />}
    </>
  );
}

function JobRow({ session, job }: { session: SessionId; job: Job }): ReactNode {
  const { command, running, exit_code, tail } = job;
  return (
    <li className="flex flex-col gap-2 p-3">
      <div className="flex items-center gap-2">
        {running && <Spinner className="text-accent" />}
        <span className="code min-w-0 flex-1 wrap-anywhere">
          <Exact text={command} />
        </span>
        {running ? (
          <IconButton
            icon={Square}
            label={t("stop")}
            onClick={() => act("job/stop", { session, job: job.job })}
          />
        ) : (
          <span className={`shrink-0 text-detail ${exit_code ? "text-failed" : "text-muted"}`}>
            {exit_code === null ? t("ended") : t("exit", { code: exit_code })}
          </span>
        )}
      </div>
      {tail.trim() && <Output tail text={tail} />}
    </li>
  );
}

function Ports({ session }: { session: SessionId }): ReactNode {
  const { data: ports = [] } = useOperation("port/list", { session }, { refetchInterval: POLL_MS });
  const open = (port: number): Promise<void> =>
    call("port/open", { session, port }).then(host.openUrl).catch(toastError);
  return (
    <span className="flex min-w-0 overflow-x-auto [scrollbar-width:none]">
      {ports.map((port) => (
        <Button
          key={port}
          variant="ghost"
          icon={ExternalLink}
          aria-label={t("open", { port })}
          onClick={() => open(port)}
        >
          :{port}
        </Button>
      ))}
    </span>
  );
}
