import { X } from "lucide-react";
import type { ReactNode } from "react";
import { change, useOperation } from "@/api/client";
import type { Mode, Task, TaskDraft, TaskId } from "@/api/generated";
import { AgentSelect } from "@/components/AgentSelect";
import { AllowanceFields, parseAllowance, typedAllowance } from "@/components/AllowanceFields";
import { IconButton } from "@/components/Button";
import { openDialog } from "@/components/Dialog";
import { Field, Input, Select, TextArea } from "@/components/Form";
import { FormDialog, MoreFields } from "@/components/FormDialog";
import { useBoards } from "@/features/board/boards";
import { entriesOf, useFields } from "@/lib/fields";
import { common } from "@/lib/strings";
import { draftOf } from "./change";
import { t } from "./strings";

type Place = { workspace: string; board: string };

export function addCard(
  workspace: string,
  board: string,
  onAdded?: (task: Task) => void,
  mode?: Mode | null,
): void {
  openDialog((close) => (
    <CardDialog workspace={workspace} board={board} mode={mode} onAdded={onAdded} onClose={close} />
  ));
}

export function editCard(task: Task): void {
  const { workspace, board } = task;
  openDialog((close) => (
    <CardDialog workspace={workspace} board={board} task={task} onClose={close} />
  ));
}

function CardDialog(
  props: Place & { task?: Task; mode?: Mode | null; onAdded?(task: Task): void; onClose(): void },
): ReactNode {
  const { workspace, task, mode, onAdded, onClose } = props;
  const board = useBoards(workspace).data?.find(({ name }) => name === props.board);
  const { values, set, bind } = useFields({
    title: task?.title ?? "",
    description: task?.description ?? "",
    checks: task?.checks?.join("\n") ?? "",
    criteria: task?.criteria?.join("\n") ?? "",
    needs: task?.needs ?? [],
    assignee: task?.assignee ?? "",
    budget: typedAllowance(task?.budget),
  });

  async function save(): Promise<void> {
    const draft: TaskDraft = {
      ...(task && draftOf(task)),
      ...values,
      title: values.title.trim(),
      checks: entriesOf(values.checks),
      criteria: entriesOf(values.criteria),
      assignee: values.assignee || null,
      budget: parseAllowance(values.budget),
    };
    if (task) {
      await change("task/change", { task: task.id, change: { kind: "edit", draft } });
    } else {
      const added = await change("task/create", { workspace, board: props.board, mode, ...draft });
      onAdded?.(added);
    }
  }
  const shared = board?.checks.length ?? 0;
  const plans = board?.columns.some(({ work }) => work.kind === "agent" && work.yields === "plan");
  const hint =
    shared > 0
      ? t("checks-shared", { count: shared })
      : t(plans ? "checks-planned" : "checks-needed");

  return (
    <FormDialog
      title={t(task ? "edit" : "add")}
      description={task?.state === "running" ? t("edit-running") : undefined}
      verb={task ? undefined : common("add")}
      ready={values.title.trim() !== ""}
      submit={save}
      onClose={onClose}
    >
      <Field label={t("card-title")}>
        <Input autoFocus {...bind("title")} />
      </Field>
      <Field label={t("description")}>
        <TextArea rows={3} {...bind("description")} />
      </Field>
      <Field label={common("checks")} hint={hint}>
        <TextArea
          rows={2}
          spellCheck={false}
          className="code"
          placeholder="npm test"
          {...bind("checks")}
        />
      </Field>
      <Needs {...props} own={task?.id} needs={values.needs} onChange={(needs) => set({ needs })} />
      <MoreFields>
        <Field label={t("assignee")}>
          {board?.team ? (
            <Select
              label={t("assignee")}
              value={values.assignee}
              choices={[
                { value: "", label: t("assignee-free") },
                ...board.team.members.map(({ name }) => ({ value: name, label: name })),
              ]}
              onChange={(assignee) => set({ assignee })}
            />
          ) : (
            <AgentSelect
              label={t("assignee")}
              workspace={workspace}
              value={values.assignee}
              onChange={(assignee) => set({ assignee })}
            />
          )}
        </Field>
        <Field label={common("criteria")} hint={common("criteria-hint")}>
          <TextArea rows={2} {...bind("criteria")} />
        </Field>
        <AllowanceFields value={values.budget} onChange={(budget) => set({ budget })} />
      </MoreFields>
    </FormDialog>
  );
}

function Needs(
  props: Place & { own?: TaskId; needs: TaskId[]; onChange(needs: TaskId[]): void },
): ReactNode {
  const { workspace, board, own, needs, onChange } = props;
  const { data: tasks = [] } = useOperation("task/list", { workspace, board });
  const offered = tasks.filter(
    ({ id, state }) => id !== own && state !== "done" && !needs.includes(id),
  );
  if (offered.length + needs.length === 0) return null;
  return (
    <fieldset className="flex min-w-0 flex-col">
      <legend className="pb-1 font-medium">{t("needs")}</legend>
      {needs.map((need) => (
        <div key={need} className="flex h-7 items-center gap-2">
          <span className="min-w-0 flex-1 truncate">
            {tasks.find(({ id }) => id === need)?.title ?? need}
          </span>
          <IconButton
            icon={X}
            label={common("remove")}
            onClick={() => onChange(needs.filter((id) => id !== need))}
          />
        </div>
      ))}
      {offered.length > 0 && (
        <Select
          label={t("needs")}
          value=""
          choices={[
            { value: "", label: t("needs-add") },
            ...offered.map(({ id, title = "" }) => ({ value: id, label: title })),
          ]}
          onChange={(need) => onChange([...needs, need])}
        />
      )}
    </fieldset>
  );
}
