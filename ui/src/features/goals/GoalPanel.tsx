import { Pause, Play } from "lucide-react";
import type { ReactNode } from "react";
import { act, useOperation } from "@/api/client";
import type { GoalProgress, GoalStatus, SessionId } from "@/api/generated";
import type { SessionProps } from "@/app/registry";
import { formatMeasure, MEASURES } from "@/components/AllowanceFields";
import { Button } from "@/components/Button";
import { Fact, Facts } from "@/components/Facts";
import { Loaded } from "@/components/States";
import { Badge, type Tone } from "@/components/Status";
import { stop } from "@/features/composer/send";
import { formatTime } from "@/lib/format";
import { scrollable } from "@/lib/scrollable";
import { Findings } from "./Findings";
import { editGoal } from "./GoalDialog";
import { t } from "./strings";

const TONES: Record<GoalStatus, Tone> = {
  active: "accent",
  paused: "muted",
  blocked: "needs",
  out_of_budget: "needs",
  complete: "done",
};

function GoalBadge({ status }: { status: GoalStatus }): ReactNode {
  return <Badge tone={TONES[status]}>{t(`status-${status}`)}</Badge>;
}

/** Nothing announces an edit from outside Tiller, and one would make a met goal's evidence stale. */
const STALE_CHECK_MS = 5000;

export function GoalPanel({ session: { id: session } }: SessionProps): ReactNode {
  const query = useOperation(
    "goal/get",
    { session },
    {
      staleTime: 0,
      refetchInterval: ({ state: { data } }) =>
        data?.status === "complete" && !data.stale && STALE_CHECK_MS,
    },
  );
  return (
    <Loaded query={query}>
      {(progress) =>
        progress && (
          <>
            <Progress progress={progress} />
            <Controls session={session} progress={progress} />
          </>
        )
      }
    </Loaded>
  );
}

function Part({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <section aria-label={title} className="flex flex-col gap-1">
      <h3 className="font-medium">{title}</h3>
      {children}
    </section>
  );
}

function Progress({ progress }: { progress: GoalProgress }): ReactNode {
  const { goal, status, used, evidence, checked, stale } = progress;
  return (
    <div
      ref={scrollable}
      className="relative flex min-h-0 flex-1 flex-col gap-5 overflow-y-auto p-4"
    >
      <header className="flex items-start gap-3">
        <h2 className="min-w-0 flex-1 text-prose whitespace-pre-wrap wrap-anywhere">
          {goal.objective}
        </h2>
        <GoalBadge status={status} />
      </header>
      <Part title={t("evidence")}>
        <p className={stale ? "text-needs" : "text-muted"}>
          {checked
            ? t(stale ? "stale" : "checked", { time: formatTime(checked) })
            : t("not-checked")}
        </p>
        <Findings goal={goal} evidence={evidence} />
      </Part>
      {goal.constraints?.length ? (
        <Part title={t("constraints")}>
          <ul className="list-disc pl-5 wrap-anywhere">
            {goal.constraints.map((constraint) => (
              <li key={constraint}>{constraint}</li>
            ))}
          </ul>
        </Part>
      ) : null}
      <Part title={t("used")}>
        <Facts>
          {MEASURES.map((measure) => {
            const [amount, most] = [used[measure] ?? 0, goal.budget?.[measure]];
            const spent = formatMeasure(measure, amount);
            return (
              ((amount > 0 || most || measure === "steps") && (
                <Fact key={measure} name={t(`used-${measure}`)}>
                  {most ? t("of", { spent, most: formatMeasure(measure, most) }) : spent}
                </Fact>
              )) ||
              null
            );
          })}
        </Facts>
      </Part>
    </div>
  );
}

function Controls({
  session,
  progress,
}: {
  session: SessionId;
  progress: GoalProgress;
}): ReactNode {
  const { goal, status, stale } = progress;
  return (
    <footer className="flex shrink-0 flex-wrap items-center gap-2 border-t py-2 pr-3 pl-2">
      <Button
        variant="ghost"
        className="mr-auto"
        onClick={() => act("goal/set", { session, goal: null })}
      >
        {t("drop")}
      </Button>
      <Button onClick={() => editGoal(async () => session, goal, true)}>{t("adjust")}</Button>
      {status === "active" && (
        <Button icon={Pause} onClick={() => stop(session)}>
          {t("pause")}
        </Button>
      )}
      {status === "paused" && (
        <Button icon={Play} onClick={() => act("session/resume", { session })}>
          {t("resume")}
        </Button>
      )}
      {status === "complete" && stale && (
        <Button icon={Play} onClick={() => act("goal/set", { session, goal })}>
          {t("again")}
        </Button>
      )}
    </footer>
  );
}
