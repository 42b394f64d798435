import { type ReactNode, useState } from "react";
import { useOperation } from "@/api/client";
import { openDialog } from "@/components/Dialog";
import { Field, Input, Segmented } from "@/components/Form";
import { FormDialog } from "@/components/FormDialog";
import { ErrorText } from "@/components/States";
import { t } from "./strings";
import { select, setEdit } from "./view";

const TYPES = ["note", "rule", "skill", "command"] as const;

export function newFile(workspace: string): void {
  openDialog((close) => <NewFileDialog workspace={workspace} onClose={close} />);
}

function NewFileDialog({ workspace, onClose }: { workspace: string; onClose(): void }): ReactNode {
  const [type, setType] = useState<(typeof TYPES)[number]>("note");
  const [title, setTitle] = useState("");
  const name = (title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join("-");
  const path = `.agents/${type}s/${name}${type === "skill" ? "/SKILL" : ""}.md`;
  const taken = useOperation("knowledge/list", { workspace }).data?.entries.some(
    (entry) => entry.path === path,
  );

  async function start(): Promise<void> {
    const naming = type === "skill" ? `name: ${name}` : `title: ${JSON.stringify(title.trim())}`;
    setEdit(workspace, path, { text: `---\ntype: ${type}\n${naming}\ndescription: \n---\n\n` });
    select(workspace, path);
    // The editor can take the focus only if the dialog goes as it comes.
    onClose();
  }

  return (
    <FormDialog
      title={t("new")}
      verb={t("new-write")}
      ready={name !== "" && !taken}
      submit={start}
      onClose={onClose}
    >
      <Field label={t("new-title")} hint={name && path}>
        <Input value={title} onChange={({ target }) => setTitle(target.value)} />
      </Field>
      <div className="flex flex-col items-start gap-1">
        <Segmented
          label={t("new-type")}
          value={type}
          choices={TYPES.map((value) => ({ value, label: t(`type-${value}`) }))}
          onChange={setType}
        />
        <p className="text-detail text-muted">{t(`use-${type}`)}</p>
      </div>
      <ErrorText error={taken && t("new-taken")} />
    </FormDialog>
  );
}
