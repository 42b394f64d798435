import { Cable, Ellipsis, LogIn, LogOut, Plus, ScrollText, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { act, change, useChange, useOperation } from "@/api/client";
import type { Connector, ConnectorRef, ConnectorState } from "@/api/generated";
import { setSetting } from "@/api/settings";
import { host } from "@/api/transport";
import { Button, IconButton } from "@/components/Button";
import { Chevron } from "@/components/Chevron";
import { Output } from "@/components/Code";
import { Dialog, openDialog } from "@/components/Dialog";
import { Switch } from "@/components/Form";
import { confirmRemoval } from "@/components/FormDialog";
import { Menu, MenuItem } from "@/components/Menu";
import { Rows, Section } from "@/components/Page";
import { Sentence } from "@/components/Sentence";
import { EmptyState, Loaded } from "@/components/States";
import { Badge, type Tone } from "@/components/Status";
import { toast, toastError } from "@/components/Toasts";
import { common } from "@/lib/strings";
import { addServer } from "./ServerDialog";
import { t } from "./strings";
import { Tools } from "./Tools";

/** A server's standard error is in no log and is not announced, so it is asked for while it shows. */
const LOG_POLL_MS = 1000;
const TONES: Partial<Record<ConnectorState, Tone>> = {
  starting: "accent",
  ready: "done",
  needs_sign_in: "needs",
  failed: "failed",
};

export function Servers(props: { workspace: string; connectors: Connector[] }): ReactNode {
  const { workspace, connectors } = props;
  const add = (
    <Button icon={Plus} onClick={() => addServer(workspace)}>
      {t("add")}
    </Button>
  );
  if (connectors.length === 0)
    return (
      <EmptyState icon={Cable} action={add}>
        {t("servers-none")}
      </EmptyState>
    );
  return (
    <Section title={t("tab-servers")} description={t("servers-hint")} action={add}>
      <Rows>
        {connectors.map((connector) => (
          <Server key={connector.name} workspace={workspace} connector={connector} />
        ))}
      </Rows>
    </Section>
  );
}

async function signIn(reference: ConnectorRef): Promise<void> {
  await host.openUrl(await change("connector/sign_in", reference));
  toast(t("sign-in-waiting"));
  await change("connector/finish_sign_in", reference);
  await change("connector/test", reference);
  toast(t("sign-in-done", { name: reference.name }));
}

function Server({ workspace, connector }: { workspace: string; connector: Connector }): ReactNode {
  const { name, kind, state, target, error, tools, of_workspace } = connector;
  const reference = { workspace, name };
  const [open, setOpen] = useState(false);
  const test = useChange("connector/test");
  const on = state !== "off";
  const remove = (): void =>
    confirmRemoval(t("remove", { name }), t("remove-hint"), () =>
      change("connector/remove", reference),
    );
  return (
    <li aria-label={name} className="flex flex-col gap-1 py-2.5">
      <div className="flex flex-wrap items-center gap-2">
        <h3 className="font-medium wrap-anywhere">{name}</h3>
        <Badge tone={TONES[state]}>{t(`state-${state}`)}</Badge>
        <span className="flex-1 text-detail text-muted">
          {[t(`kind-${kind}`), of_workspace && t("of-workspace")].filter(Boolean).join(" · ")}
        </span>
        {state === "needs_sign_in" && (
          <Button icon={LogIn} onClick={() => signIn(reference).catch(toastError)}>
            {t("sign-in")}
          </Button>
        )}
        <Button
          disabled={!on}
          busy={test.isPending}
          onClick={() => test.mutate(reference, { onError: toastError })}
        >
          {t("test")}
        </Button>
        <Switch
          label={t("use", { name })}
          checked={on}
          onChange={(enabled) => setSetting(["connectors", name, "enabled"], enabled)}
        />
        <Menu
          align="end"
          trigger={<IconButton icon={Ellipsis} label={common("more-for", { name })} />}
        >
          <MenuItem
            icon={ScrollText}
            onSelect={() => openDialog((close) => <LogDialog of={reference} onClose={close} />)}
          >
            {t("log")}
          </MenuItem>
          {kind === "http" && state === "ready" && (
            <MenuItem icon={LogOut} onSelect={() => act("connector/sign_out", reference)}>
              {t("sign-out")}
            </MenuItem>
          )}
          {!of_workspace && (
            <MenuItem icon={Trash2} onSelect={remove}>
              {common("remove")}
            </MenuItem>
          )}
        </Menu>
      </div>
      <p className="font-mono text-detail text-muted wrap-anywhere">{target}</p>
      {error && (
        <p className="text-failed wrap-anywhere first-letter:uppercase">
          <Sentence text={error} />
        </p>
      )}
      {state === "ready" && (
        <button
          type="button"
          aria-expanded={open}
          className="flex h-7 items-center gap-1 self-start text-muted hover:text-ink"
          onClick={() => setOpen(!open)}
        >
          <Chevron open={open} />
          {t("tools", { count: tools.length })}
        </button>
      )}
      {state === "ready" && open && <Tools connector={connector} />}
    </li>
  );
}

function LogDialog({ of, onClose }: { of: ConnectorRef; onClose(): void }): ReactNode {
  const log = useOperation("connector/log", of, { gcTime: 0, refetchInterval: LOG_POLL_MS });
  return (
    <Dialog wide title={t("log-title", { name: of.name })} onClose={onClose}>
      <Loaded query={log}>
        {(text) =>
          text.trim() ? <Output tail text={text} /> : <EmptyState>{t("log-none")}</EmptyState>
        }
      </Loaded>
    </Dialog>
  );
}
