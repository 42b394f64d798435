import { Plus, X } from "lucide-react";
import type { ReactNode } from "react";
import { change } from "@/api/client";
import type { Milestone, Task } from "@/api/generated";
import { Button, IconButton } from "@/components/Button";
import { openDialog } from "@/components/Dialog";
import { Field, Input, TextArea } from "@/components/Form";
import { FieldRow, FormDialog } from "@/components/FormDialog";
import { entriesOf, useFields } from "@/lib/fields";
import { common } from "@/lib/strings";
import { draftOf } from "./change";
import { t } from "./strings";

export function editPlan(task: Task): void {
  openDialog((close) => <PlanDialog task={task} onClose={close} />);
}

function typedMilestone({ title = "", description = "", checks = [], criteria = [] }: Milestone) {
  return { title, description, checks: checks.join("\n"), criteria: criteria.join("\n") };
}

function PlanDialog({ task, onClose }: { task: Task; onClose(): void }): ReactNode {
  const { text = "", checks = [], milestones: planned = [] } = task.plan ?? {};
  const { values, set, bind } = useFields({
    text,
    checks: checks.join("\n"),
    milestones: planned.map(typedMilestone),
  });
  const { milestones } = values;

  function save(): Promise<unknown> {
    const plan = {
      text: values.text,
      checks: entriesOf(values.checks),
      milestones: milestones.map((it) => ({
        ...it,
        checks: entriesOf(it.checks),
        criteria: entriesOf(it.criteria),
      })),
    };
    const draft = { ...draftOf(task), plan };
    return change("task/change", { task: task.id, change: { kind: "edit", draft } });
  }

  return (
    <FormDialog
      wide
      title={t("plan-edit")}
      description={task.state === "running" ? t("edit-running") : undefined}
      submit={save}
      onClose={onClose}
    >
      <Field label={t("plan")}>
        <TextArea rows={planned.length > 0 ? 5 : 12} {...bind("text")} />
      </Field>
      <Field label={common("checks")} hint={common("checks-hint")}>
        <TextArea rows={2} spellCheck={false} className="code" {...bind("checks")} />
      </Field>
      {milestones.map((milestone, place) => {
        const field = (name: keyof typeof milestone) => ({
          value: milestone[name],
          onChange: ({ target }: { target: { value: string } }) =>
            set({ milestones: milestones.with(place, { ...milestone, [name]: target.value }) }),
        });
        const label = t("milestone", { number: place + 1 });
        return (
          <fieldset
            // biome-ignore lint/suspicious/noArrayIndexKey: a milestone has only its place
            key={place}
            aria-label={label}
            className="flex min-w-0 flex-col gap-2 border-t pt-3"
          >
            <div className="flex items-center gap-2">
              <span className="font-medium">{label}</span>
              <Input aria-label={t("card-title")} className="flex-1" {...field("title")} />
              <IconButton
                icon={X}
                label={common("remove")}
                onClick={() => set({ milestones: milestones.toSpliced(place, 1) })}
              />
            </div>
            <TextArea
              aria-label={t("description")}
              placeholder={t("description")}
              rows={2}
              {...field("description")}
            />
            <FieldRow>
              <Field label={common("checks")}>
                <TextArea rows={2} spellCheck={false} className="code" {...field("checks")} />
              </Field>
              <Field label={common("criteria")}>
                <TextArea rows={2} {...field("criteria")} />
              </Field>
            </FieldRow>
          </fieldset>
        );
      })}
      {planned.length > 0 && (
        <Button
          variant="ghost"
          icon={Plus}
          className="self-start"
          onClick={() => set({ milestones: [...milestones, typedMilestone({})] })}
        >
          {t("milestone-add")}
        </Button>
      )}
    </FormDialog>
  );
}
