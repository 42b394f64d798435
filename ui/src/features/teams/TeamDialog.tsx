import { Plus, X } from "lucide-react";
import type { ReactNode } from "react";
import { change } from "@/api/client";
import type { Member, Mode } from "@/api/generated";
import { Button, IconButton } from "@/components/Button";
import { openDialog } from "@/components/Dialog";
import { Field, Input, TextArea } from "@/components/Form";
import { FormDialog } from "@/components/FormDialog";
import { showBoard } from "@/features/board/view";
import { ModelButton } from "@/features/providers/ModelPicker";
import { useStartingChoice } from "@/features/providers/model";
import { entriesOf, useFields } from "@/lib/fields";
import { common } from "@/lib/strings";
import { t } from "./strings";

export function startTeam(workspace: string, objective = "", mode?: Mode | null): void {
  openDialog((close) => (
    <TeamDialog workspace={workspace} objective={objective} mode={mode} onClose={close} />
  ));
}

function TeamDialog(props: {
  workspace: string;
  objective: string;
  mode?: Mode | null;
  onClose(): void;
}): ReactNode {
  const { workspace, objective, mode, onClose } = props;
  const usual = useStartingChoice();
  const { values, set, bind } = useFields({
    name: "",
    objective,
    checks: "",
    members: [
      { name: "builder", role: t("role-builder") },
      { name: "tester", role: t("role-tester") },
    ] as Member[],
  });
  const { members } = values;
  const name = values.name.trim();

  async function start(): Promise<void> {
    const team = { ...values, workspace, name, mode, checks: entriesOf(values.checks) };
    const board = await change("team/start", team);
    showBoard(board.workspace ?? workspace, name);
  }

  return (
    <FormDialog
      wide
      title={t("add")}
      description={t("hint")}
      verb={t("start")}
      ready={name !== "" && values.objective.trim() !== ""}
      submit={start}
      onClose={onClose}
    >
      <Field label={common("name")}>
        <Input autoFocus {...bind("name")} />
      </Field>
      <Field label={t("objective")}>
        <TextArea rows={3} {...bind("objective")} />
      </Field>
      <Field label={common("checks")} hint={t("checks-hint")}>
        <TextArea rows={2} spellCheck={false} className="code" {...bind("checks")} />
      </Field>
      <fieldset className="flex min-w-0 flex-col gap-2">
        <legend className="pb-1 font-medium">{t("members")}</legend>
        {members.map((member, place) => {
          const edit = (changes: Partial<Member>): void =>
            set({ members: members.with(place, { ...member, ...changes }) });
          return (
            // biome-ignore lint/suspicious/noArrayIndexKey: a member's name changes as it is typed
            <div key={place} className="flex flex-wrap items-center gap-2">
              <Input
                aria-label={t("member-name")}
                placeholder={t("member-name")}
                className="w-32"
                value={member.name}
                onChange={({ target }) => edit({ name: target.value })}
              />
              <Input
                aria-label={t("member-role")}
                placeholder={t("member-role")}
                className="flex-1 basis-40"
                value={member.role}
                onChange={({ target }) => edit({ role: target.value })}
              />
              <ModelButton
                roles
                variant="outline"
                current={member.model ?? usual}
                onPick={(model) => edit({ model })}
              />
              <IconButton
                icon={X}
                label={common("remove")}
                disabled={members.length === 1}
                onClick={() => set({ members: members.toSpliced(place, 1) })}
              />
            </div>
          );
        })}
        <Button
          variant="ghost"
          icon={Plus}
          className="self-start"
          onClick={() => set({ members: [...members, { name: "", role: "" }] })}
        >
          {t("member-add")}
        </Button>
      </fieldset>
    </FormDialog>
  );
}
