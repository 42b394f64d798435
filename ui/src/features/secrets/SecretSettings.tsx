import { useMutation } from "@tanstack/react-query";
import { Ellipsis, KeyRound, Plus, Server, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { call, change, useOperation } from "@/api/client";
import type { KeyVerdict, VerifySecret } from "@/api/generated";
import { Button, IconButton } from "@/components/Button";
import { confirmRemoval } from "@/components/FormDialog";
import { Menu, MenuItem, MenuSeparator } from "@/components/Menu";
import { Row, Rows, Section } from "@/components/Page";
import { Sentence } from "@/components/Sentence";
import { EmptyState, ErrorText, Loaded } from "@/components/States";
import { Badge, type Tone } from "@/components/Status";
import { common } from "@/lib/strings";
import { chooseRegistry, enterSecret } from "./dialogs";
import { t } from "./strings";

const TONES: Record<KeyVerdict, Tone> = {
  accepted: "done",
  refused: "failed",
  unanswered: "needs",
  unchecked: "muted",
};

export function SecretSettings(): ReactNode {
  const names = useOperation("secret/list", {});
  const add = (
    <Button icon={Plus} onClick={() => enterSecret()}>
      {t("add")}
    </Button>
  );
  return (
    <Section title={t("stored")} description={t("stored-hint")} action={add}>
      <Loaded query={names}>
        {(all) =>
          all.length === 0 ? (
            <EmptyState icon={KeyRound}>{t("none")}</EmptyState>
          ) : (
            <Rows>
              {all.map((name) => (
                <SecretRow key={name} name={name} />
              ))}
            </Rows>
          )
        }
      </Loaded>
    </Section>
  );
}

function SecretRow({ name }: { name: string }): ReactNode {
  const check = useMutation({
    mutationFn: (where: Omit<VerifySecret, "name">) => call("secret/verify", { name, ...where }),
  });
  const remove = (): void =>
    confirmRemoval(t("remove", { name }), t("remove-hint"), () =>
      change("secret/remove", { name }),
    );
  const description = (
    <>
      <p role="status">{check.data && <Sentence text={check.data.message} />}</p>
      <ErrorText error={check.error} />
    </>
  );
  return (
    <Row icon={<KeyRound className="text-muted" />} title={name} description={description}>
      {check.data && (
        <Badge tone={TONES[check.data.verdict]}>{t(`verdict-${check.data.verdict}`)}</Badge>
      )}
      <Button
        aria-label={t("verify-label", { name })}
        busy={check.isPending}
        onClick={() => check.mutate({})}
      >
        {t("verify")}
      </Button>
      <Menu align="end" trigger={<IconButton icon={Ellipsis} label={t("menu", { name })} />}>
        <MenuItem icon={Server} onSelect={() => chooseRegistry(name, check.mutateAsync)}>
          {t("registry-open")}
        </MenuItem>
        <MenuItem icon={KeyRound} onSelect={() => enterSecret(name, check.reset)}>
          {t("replace")}
        </MenuItem>
        <MenuSeparator />
        <MenuItem icon={Trash2} onSelect={remove}>
          {common("remove")}
        </MenuItem>
      </Menu>
    </Row>
  );
}
