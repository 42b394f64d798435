import type { ReactNode } from "react";
import type { Task } from "@/api/generated";
import { Button } from "@/components/Button";
import { Markdown } from "@/components/Markdown";
import { Section } from "@/components/Page";
import { Findings } from "@/features/goals/Findings";
import { editPlan } from "./PlanDialog";
import { Related } from "./Summary";
import { t } from "./strings";

export function PlanSection({ task }: { task: Task }): ReactNode {
  const { plan, milestones: begun } = task;
  if (!plan) return null;
  const edit = task.state !== "done" && begun.length === 0 && (
    <Button onClick={() => editPlan(task)}>{t("plan-edit")}</Button>
  );
  return (
    <Section title={t("plan")} action={edit}>
      <Markdown text={plan.text ?? ""} />
      <ol className="divide-y border-y empty:hidden">
        {plan.milestones?.map((milestone, place) => {
          const id = begun[place];
          return (
            // biome-ignore lint/suspicious/noArrayIndexKey: a milestone has only its place
            <li key={place} className="flex gap-3 py-2.5">
              <span className="text-muted tabular-nums">{place + 1}</span>
              <div className="min-w-0 flex-1 wrap-anywhere">
                <h3 className="font-medium">{id ? <Related id={id} /> : milestone.title}</h3>
                <p className="text-muted whitespace-pre-wrap">{milestone.description}</p>
                {!id && <Findings goal={milestone} />}
              </div>
            </li>
          );
        })}
      </ol>
    </Section>
  );
}
