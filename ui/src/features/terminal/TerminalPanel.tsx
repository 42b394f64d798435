import { RotateCw, Square, SquareTerminal } from "lucide-react";
import { type ReactNode, useCallback, useState } from "react";
import { act, call, useOperation } from "@/api/client";
import { messageOf } from "@/api/error";
import type { Job } from "@/api/generated";
import { folderOf } from "@/api/sessions";
import type { SessionProps } from "@/app/registry";
import { Button, IconButton } from "@/components/Button";
import { deferred } from "@/components/deferred";
import { Exact } from "@/components/Exact";
import { Banner, Boundary } from "@/components/States";
import { Spinner } from "@/components/Status";
import { toastError } from "@/components/Toasts";
import { scrollable } from "@/lib/scrollable";
import { t } from "./strings";

const Screen = deferred(() => import("./Screen"), "Screen");

const TAB =
  "flex h-7 max-w-48 shrink-0 items-center gap-1.5 rounded-control px-2 text-muted hover:text-ink aria-pressed:text-ink aria-pressed:font-medium";

/** The person's own shell and, beside it, what the agent's background commands print. */
export function TerminalPanel({ session }: SessionProps): ReactNode {
  const { id } = session;
  // The session's header keeps this fresh while a command runs.
  const jobs = useOperation("job/list", { session: id }).data ?? [];
  const [chosen, setChosen] = useState<number>();
  const job = jobs.find((it) => it.job === chosen);
  const [run, setRun] = useState<{ count: number; end?: { error?: unknown } }>({ count: 0 });
  const onEnd = useCallback((error?: unknown) => setRun((now) => ({ ...now, end: { error } })), []);
  const reopen = (): void => setRun(({ count }) => ({ count: count + 1 }));
  const restart = () => call("terminal/close", { session: id }).then(reopen, toastError);

  return (
    <>
      <div className="flex h-10 shrink-0 items-center gap-2 border-b pr-3 pl-2">
        <div className="flex min-w-0 flex-1 overflow-x-auto [scrollbar-width:none]">
          <button
            type="button"
            aria-pressed={!job}
            title={folderOf(session)}
            className={TAB}
            onClick={() => setChosen(undefined)}
          >
            <SquareTerminal />
            {t("shell")}
          </button>
          {jobs.toReversed().map((it) => (
            <button
              key={it.job}
              type="button"
              aria-pressed={it === job}
              className={TAB}
              onClick={() => setChosen(it.job)}
            >
              {it.running && <Spinner className="size-3.5 text-accent" />}
              <span className="code truncate">{it.command}</span>
            </button>
          ))}
        </div>
        {!job && <IconButton icon={RotateCw} label={t("restart")} onClick={restart} />}
        {job?.running && (
          <IconButton
            icon={Square}
            label={t("stop")}
            onClick={() => act("job/stop", { session: id, job: job.job })}
          />
        )}
      </div>
      {job ? (
        <JobOutput job={job} />
      ) : (
        <Boundary>
          {run.end && (
            <Banner
              action={<Button onClick={run.end.error ? reopen : restart}>{t("again")}</Button>}
            >
              {run.end.error ? messageOf(run.end.error) : t("ended")}
            </Banner>
          )}
          <Screen key={run.count} session={id} onEnd={onEnd} />
        </Boundary>
      )}
    </>
  );
}

function JobOutput({ job: { command, tail, running, exit_code } }: { job: Job }): ReactNode {
  return (
    <section
      aria-label={command}
      ref={scrollable}
      className="flex min-h-0 flex-col-reverse overflow-y-auto"
    >
      <pre className="code px-3 py-2 whitespace-pre-wrap wrap-anywhere">
        <span className="block text-muted">
          $ <Exact text={command} />
        </span>
        {tail.trimEnd()}
        {!running && (
          <span className="block text-muted">
            {exit_code === null ? t("stopped") : t("exit", { code: exit_code })}
          </span>
        )}
      </pre>
    </section>
  );
}
