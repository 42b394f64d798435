import { useMutation } from "@tanstack/react-query";
import {
  CircleCheck,
  Ellipsis,
  KeyRound,
  LogIn,
  Pencil,
  Server,
  SlidersHorizontal,
  Tag,
  Trash2,
  UserRound,
  UserRoundPlus,
} from "lucide-react";
import type { ReactNode } from "react";
import { act, call } from "@/api/client";
import type { Account, AccountTest, Provider } from "@/api/generated";
import { Button, IconButton } from "@/components/Button";
import { Menu, MenuItem, MenuSeparator } from "@/components/Menu";
import { Row } from "@/components/Page";
import { ErrorText } from "@/components/States";
import { formatLatency } from "@/lib/format";
import { localize } from "@/lib/localize";
import { describeKey } from "./ConnectModel";
import { addEndpoint, enterKey } from "./dialogs";
import { editFacts } from "./FactsDialog";
import { editOptions } from "./OptionsDialog";
import { signIn } from "./SignInDialog";
import { t } from "./strings";

/** Without `account`, the provider's main one. */
type AccountProps = { provider: Provider; account?: Account };

export function AccountRow({ provider, account }: AccountProps): ReactNode {
  const reference = { provider: provider.id, account: account?.name };
  const name = account
    ? t("account-named", { provider: provider.name, name: account.name })
    : provider.name;
  const test = useMutation({ mutationFn: () => call("account/test", reference) });
  const ProviderIcon = provider.built_in && provider.key !== "not_needed" ? KeyRound : Server;
  const key = describeKey(
    account ? { ...provider, key: account.key, key_variables: [] } : provider,
  );
  const description = (
    <>
      <p>{[key, (account ?? provider).region].filter(Boolean).join(" · ")}</p>
      {!account && provider.problem && !test.error && (
        <p className="text-needs">{localize(provider.problem)}</p>
      )}
      {test.data && <Passed test={test.data} />}
      <ErrorText error={test.error} />
    </>
  );
  return (
    <Row
      icon={
        account ? (
          <UserRound className="ml-6.5 text-muted" />
        ) : (
          <ProviderIcon className="text-muted" />
        )
      }
      title={account?.name ?? provider.name}
      description={description}
    >
      <Button
        aria-label={t("test-label", { name })}
        busy={test.isPending}
        onClick={() => test.mutate()}
      >
        {t("test")}
      </Button>
      <Menu align="end" trigger={<IconButton icon={Ellipsis} label={t("menu", { name })} />}>
        <MenuItem icon={KeyRound} onSelect={() => enterKey(provider, account?.name)}>
          {t("key-set")}
        </MenuItem>
        {provider.sign_in && (
          <MenuItem icon={LogIn} onSelect={() => signIn(reference, name)}>
            {t("sign-in")}
          </MenuItem>
        )}
        {account ? (
          <MenuItem icon={Trash2} onSelect={() => act("account/remove", reference)}>
            {t("account-remove")}
          </MenuItem>
        ) : (
          <ProviderItems provider={provider} />
        )}
      </Menu>
    </Row>
  );
}

function Passed({ test: { model, duration_ms } }: { test: AccountTest }): ReactNode {
  const time = formatLatency(duration_ms);
  return (
    <p role="status" className="flex items-center gap-1 text-done">
      <CircleCheck className="size-3" />
      {model ? t("test-answered", { model, time }) : t("test-listed", { time })}
    </p>
  );
}

async function removeProvider({ id, key, accounts }: Provider): Promise<void> {
  for (const { name } of accounts) await act("account/remove", { provider: id, account: name });
  const removed = await act("settings/set", { path: ["providers", id], value: null });
  if (removed && key === "keychain") await act("secret/remove", { name: id });
}

function ProviderItems({ provider }: AccountProps): ReactNode {
  const { id, key, built_in } = provider;
  return (
    <>
      <MenuItem icon={UserRoundPlus} onSelect={() => enterKey(provider, "")}>
        {t("account-add")}
      </MenuItem>
      <MenuItem icon={Pencil} onSelect={() => addEndpoint(provider)}>
        {t("endpoint-edit")}
      </MenuItem>
      <MenuItem icon={SlidersHorizontal} onSelect={() => editOptions(id)}>
        {t("options")}
      </MenuItem>
      <MenuItem icon={Tag} onSelect={() => editFacts(provider)}>
        {t("facts")}
      </MenuItem>
      {(key === "keychain" || !built_in) && <MenuSeparator />}
      {key === "keychain" && (
        <MenuItem icon={Trash2} onSelect={() => act("secret/remove", { name: id })}>
          {t("key-remove")}
        </MenuItem>
      )}
      {!built_in && (
        <MenuItem icon={Trash2} onSelect={() => removeProvider(provider)}>
          {t("endpoint-remove")}
        </MenuItem>
      )}
    </>
  );
}
