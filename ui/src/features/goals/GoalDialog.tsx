import type { ReactNode } from "react";
import { change } from "@/api/client";
import type { Goal } from "@/api/generated";
import { showPanel } from "@/app/layout";
import { AllowanceFields, parseAllowance, typedAllowance } from "@/components/AllowanceFields";
import { openDialog } from "@/components/Dialog";
import { Field, Input, TextArea } from "@/components/Form";
import { FormDialog, MoreFields } from "@/components/FormDialog";
import { entriesOf, optionalNumber, useFields } from "@/lib/fields";
import { common } from "@/lib/strings";
import { t } from "./strings";

/** `sessionFor` gives the session that gets the goal, once there is one to give. */
export function editGoal(sessionFor: () => Promise<string>, goal: Goal, adjusts = false): void {
  openDialog((close) => (
    <GoalDialog sessionFor={sessionFor} goal={goal} adjusts={adjusts} onClose={close} />
  ));
}

function GoalDialog(props: {
  sessionFor(): Promise<string>;
  goal: Goal;
  adjusts: boolean;
  onClose(): void;
}): ReactNode {
  const before = props.goal;
  const { values, set, bind } = useFields({
    objective: before.objective ?? "",
    checks: before.checks?.join("\n") ?? "",
    criteria: before.criteria?.join("\n") ?? "",
    constraints: before.constraints?.join("\n") ?? "",
    budget: typedAllowance(before.budget),
    seconds: String(before.check_seconds ?? ""),
  });
  const { objective, checks, criteria } = values;
  async function save(): Promise<void> {
    const goal: Goal = {
      ...before,
      objective: objective.trim(),
      checks: entriesOf(checks),
      criteria: entriesOf(criteria),
      constraints: entriesOf(values.constraints),
      budget: parseAllowance(values.budget),
      check_seconds: optionalNumber(values.seconds, 1),
    };
    await change("goal/set", { session: await props.sessionFor(), goal });
    showPanel("goal");
  }
  return (
    <FormDialog
      title={t(props.adjusts ? "adjust-title" : "set")}
      description={t("hint")}
      verb={t(props.adjusts ? "adjust-save" : "start")}
      ready={objective.trim() !== "" && (checks + criteria).trim() !== ""}
      submit={save}
      onClose={props.onClose}
    >
      <Field label={t("objective")}>
        <TextArea autoFocus rows={3} {...bind("objective")} />
      </Field>
      <Field label={common("checks")} hint={common("checks-hint")}>
        <TextArea
          rows={2}
          spellCheck={false}
          className="code"
          placeholder="npm test"
          {...bind("checks")}
        />
      </Field>
      <Field label={common("criteria")} hint={common("criteria-hint")}>
        <TextArea rows={2} {...bind("criteria")} />
      </Field>
      <MoreFields label={t("more")}>
        <Field label={t("constraints")} hint={t("constraints-hint")}>
          <TextArea rows={2} {...bind("constraints")} />
        </Field>
        <AllowanceFields value={values.budget} onChange={(budget) => set({ budget })} />
        <Field label={t("seconds")}>
          <Input inputMode="numeric" placeholder="600" {...bind("seconds")} />
        </Field>
      </MoreFields>
    </FormDialog>
  );
}
