import type { ReactNode } from "react";
import { change } from "@/api/client";
import type { Bot } from "@/api/generated";
import { openDialog } from "@/components/Dialog";
import { Field, TextArea } from "@/components/Form";
import { FormDialog } from "@/components/FormDialog";
import { useFields } from "@/lib/fields";
import type { BotProps } from "./state";
import { t } from "./strings";
import { showTab } from "./view";

export function runBot(bot: Bot, test: boolean): void {
  openDialog((close) => <RunDialog bot={bot} test={test} onClose={close} />);
}

function RunDialog(props: BotProps & { test: boolean; onClose(): void }): ReactNode {
  const { bot, test, onClose } = props;
  const { name, draft } = bot;
  const { values, bind } = useFields({ task: draft.input ? "{}" : t("task-usual") });
  async function run(): Promise<void> {
    await change("bot/run", { bot: name, task: values.task, test });
    if (!test) showTab(name, "runs");
  }
  return (
    <FormDialog
      title={t(test ? "test-title" : "run-title", { name })}
      description={test ? t("test-real") : undefined}
      verb={t("run-start")}
      ready={values.task.trim() !== ""}
      submit={run}
      onClose={onClose}
    >
      <Field
        label={t("task")}
        hint={draft.input ? t("task-json", { schema: JSON.stringify(draft.input) }) : undefined}
      >
        <TextArea autoFocus rows={4} {...bind("task")} />
      </Field>
    </FormDialog>
  );
}
