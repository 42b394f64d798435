import { type ReactNode, useId } from "react";
import { change, useOperation } from "@/api/client";
import type { RemoteSettings } from "@/api/generated";
import { Checkbox, Field, Input, Segmented } from "@/components/Form";
import { FormDialog } from "@/components/FormDialog";
import { chooseWorkspaceOn } from "@/features/workspaces/open";
import { useFields } from "@/lib/fields";
import { connectTo } from "./dialogs";
import { t } from "./strings";

type Kind = "ssh" | "wsl" | "command";

/** The first label of a host's name, or the whole of an address. */
function nameFor(kind: Kind, target: string): string {
  if (kind === "command") return "";
  const host = target
    .trim()
    .replace(/^ssh:\/\//, "")
    .replace(/^.*@/, "")
    .replace(/:\d+$/, "");
  return /^[\d.]+$/.test(host) || kind === "wsl" ? host : host.replace(/\..*/, "");
}

export function AddDialog(props: { suggested: RemoteSettings; onClose(): void }): ReactNode {
  const { suggested, onClose } = props;
  const found = useOperation("remote/discover", {}).data;
  const listId = useId();
  const { values, set, bind } = useFields({
    kind: (suggested.wsl ? "wsl" : "ssh") as Kind,
    target: suggested.wsl ?? "",
    name: "",
    lendsKeys: suggested.lend_keys ?? false,
  });
  const { kind, target, lendsKeys } = values;
  const name = values.name.trim() || nameFor(kind, target);
  const kinds: Kind[] = found?.wsl ? ["ssh", "wsl", "command"] : ["ssh", "command"];
  const known = (kind === "command" ? [] : found?.[kind]) ?? [];

  async function add(): Promise<void> {
    const settings = { [kind]: target.trim(), lend_keys: lendsKeys };
    await change("remote/save", { remote: name, settings });
    connectTo(name, () => chooseWorkspaceOn(name));
  }

  return (
    <FormDialog
      title={t("add")}
      description={t("add-hint")}
      verb={t("connect")}
      ready={Boolean(name && target.trim())}
      submit={add}
      onClose={onClose}
    >
      <div>
        <Segmented
          label={t("kind")}
          value={kind}
          choices={kinds.map((value) => ({ value, label: t(`kind-${value}`) }))}
          onChange={(chosen) => set({ kind: chosen, target: "" })}
        />
      </div>
      <Field label={t(`target-${kind}`)} hint={t(`target-${kind}-hint`)}>
        <Input autoFocus className="code" list={listId} {...bind("target")} />
      </Field>
      <datalist id={listId}>
        {known.map((value) => (
          <option key={value} value={value} />
        ))}
      </datalist>
      <Field label={t("name")}>
        <Input placeholder={nameFor(kind, target)} {...bind("name")} />
      </Field>
      <div>
        <Checkbox checked={lendsKeys} onChange={(checked) => set({ lendsKeys: checked })}>
          {t("lend")}
        </Checkbox>
        <p className="text-detail text-muted">{t("lend-hint")}</p>
      </div>
    </FormDialog>
  );
}
