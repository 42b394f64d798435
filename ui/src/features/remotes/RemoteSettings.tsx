import { Plus, Server, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { act, change } from "@/api/client";
import type { RemoteHost } from "@/api/generated";
import { cacheOf, LOCAL, shownMachine } from "@/api/machines";
import { useRemotes } from "@/api/remotes";
import { navigate } from "@/app/navigation";
import { Button, IconButton } from "@/components/Button";
import { Checkbox } from "@/components/Form";
import { confirmRemoval } from "@/components/FormDialog";
import { Row, Rows, Section } from "@/components/Page";
import { addRemote, connectTo } from "./dialogs";
import { LinkBadge } from "./LinkBadge";
import { t } from "./strings";

async function remove(remote: string): Promise<void> {
  await change("remote/remove", { remote });
  if (shownMachine() === remote) navigate("settings", "remotes", LOCAL);
  // Another machine may get its name.
  cacheOf(remote).clear();
}

export function RemoteSettings(): ReactNode {
  const add = (
    <Button icon={Plus} onClick={() => addRemote()}>
      {t("add")}
    </Button>
  );
  return (
    <Section title={t("title")} description={t("title-hint")} action={add}>
      <Rows>
        {useRemotes().map((remote) => (
          <RemoteRow key={remote.name} remote={remote} />
        ))}
      </Rows>
    </Section>
  );
}

function RemoteRow({ remote: { name, settings, state } }: { remote: RemoteHost }): ReactNode {
  const lend = (lend_keys: boolean): unknown =>
    act("remote/save", { remote: name, settings: { ...settings, lend_keys }, replace: true });
  const title = (
    <span className="flex items-center gap-2">
      {name}
      <LinkBadge state={state} />
    </span>
  );
  const route = <span className="code">{settings.ssh ?? settings.wsl ?? settings.command}</span>;
  return (
    <Row icon={<Server className="text-muted" />} title={title} description={route}>
      <Checkbox checked={settings.lend_keys ?? false} onChange={lend}>
        {t("lend-short")}
      </Checkbox>
      {state.kind !== "connected" && (
        <Button onClick={() => connectTo(name)}>{t("connect")}</Button>
      )}
      <IconButton
        icon={Trash2}
        label={t("remove", { name })}
        onClick={() => confirmRemoval(t("remove", { name }), t("remove-hint"), () => remove(name))}
      />
    </Row>
  );
}
