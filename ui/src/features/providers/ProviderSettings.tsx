import { Ellipsis, KeyRound, Pencil, Server, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { act, useOperation } from "@/api/client";
import type { Provider } from "@/api/generated";
import { useSettings } from "@/api/settings";
import { IconButton } from "@/components/Button";
import { Menu, MenuItem } from "@/components/Menu";
import { Row, Rows, Section } from "@/components/Page";
import { Loaded } from "@/components/States";
import { toastError } from "@/components/Toasts";
import { AddButtons, describeKey, FoundServers } from "./ConnectModel";
import { addEndpoint, enterKey } from "./dialogs";
import { ModelButton } from "./ModelPicker";
import { isConnected, resolve, setDefaultModel } from "./model";
import { t } from "./strings";

export function ProviderSettings(): ReactNode {
  const settings = useSettings();
  const providers = useOperation("provider/list", {});
  return (
    <Section title={t("title")} description={t("hint")}>
      <Loaded query={providers}>
        {(all) => (
          <Rows>
            <Row title={t("models.default")} description={t("models.default.hint")}>
              <ModelButton
                variant="outline"
                current={resolve({ kind: "role", role: "default" }, settings)}
                onPick={(provider, model) =>
                  setDefaultModel(settings, provider, model).catch(toastError)
                }
              />
            </Row>
            {all
              .filter((provider) => isConnected(provider, settings))
              .map((provider) => (
                <ProviderRow key={provider.id} provider={provider} />
              ))}
            <FoundServers providers={all} />
          </Rows>
        )}
      </Loaded>
      <AddButtons />
    </Section>
  );
}

function ProviderRow({ provider }: { provider: Provider }): ReactNode {
  const { id, name, key, built_in } = provider;
  const Icon = built_in && key !== "not_needed" ? KeyRound : Server;
  async function remove(): Promise<void> {
    const removed = await act("settings/set", { path: ["providers", id], value: null });
    if (removed && key === "keychain") await act("secret/remove", { name: id });
  }
  return (
    <Row icon={<Icon className="text-muted" />} title={name} description={describeKey(provider)}>
      <Menu align="end" trigger={<IconButton icon={Ellipsis} label={t("menu", { name })} />}>
        <MenuItem icon={KeyRound} onSelect={() => enterKey(provider)}>
          {t("key.set")}
        </MenuItem>
        <MenuItem icon={Pencil} onSelect={() => addEndpoint(provider)}>
          {t("endpoint.edit")}
        </MenuItem>
        {key === "keychain" && (
          <MenuItem icon={Trash2} onSelect={() => act("secret/remove", { name: id })}>
            {t("key.remove")}
          </MenuItem>
        )}
        {!built_in && (
          <MenuItem icon={Trash2} onSelect={remove}>
            {t("endpoint.remove")}
          </MenuItem>
        )}
      </Menu>
    </Row>
  );
}
