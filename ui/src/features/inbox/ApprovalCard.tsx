import { ChevronDown, ShieldAlert } from "lucide-react";
import type { ReactNode } from "react";
import { useOperation } from "@/api/client";
import type { Approval, Pattern } from "@/api/generated";
import { useMachine } from "@/api/machines";
import { knownSession } from "@/api/sessions";
import { Button } from "@/components/Button";
import { Exact } from "@/components/Exact";
import { Fact, Facts } from "@/components/Facts";
import { Menu, MenuItem } from "@/components/Menu";
import { english, localize } from "@/lib/localize";
import { common } from "@/lib/strings";
import { baseName, relativePath } from "@/lib/text";
import { ActionView } from "./ActionView";
import { Card, type CardProps, DenyForm, SessionLink, useAnswer } from "./Card";
import { t } from "./strings";
import { isAllRegistries, titleOfApproval } from "./summary";

export function ApprovalCard({
  item,
  approval,
  aside,
}: CardProps & { approval: Approval }): ReactNode {
  const { action, always } = approval;
  const { sent, send } = useAnswer(item);
  const name = baseName(item.workspace);
  const checkout = knownSession(item.session, useMachine())?.checkout;

  const footer = (
    <fieldset disabled={sent} className="flex min-w-0 flex-wrap items-center justify-end gap-2">
      <DenyForm onDeny={send} />
      <div className="flex gap-2">
        {always.length > 0 && (
          <Menu
            align="end"
            trigger={
              <Button>
                {t("always")}
                <ChevronDown className="size-3.5 text-muted" />
              </Button>
            }
          >
            <MenuItem onSelect={() => send({ kind: "allow", always: "session" })}>
              {t("always-session")}
            </MenuItem>
            <MenuItem onSelect={() => send({ kind: "allow", always: "workspace" })}>
              {t("always-workspace", { name })}
            </MenuItem>
          </Menu>
        )}
        <Button variant="filled" onClick={() => send({ kind: "allow" })}>
          {t("allow")}
        </Button>
      </div>
    </fieldset>
  );
  return (
    <Card icon={ShieldAlert} title={titleOfApproval(approval)} aside={aside} footer={footer}>
      <ActionView action={action} workspace={checkout?.folder ?? item.workspace} />
      <Facts>
        <Fact name={t("why")}>
          <Exact text={localize(approval.reason)} />
        </Fact>
        {action.kind === "command" &&
          action.unconfined &&
          !english(approval.reason).includes(action.unconfined) && (
            <Fact name={t("agent-says")}>
              <Exact text={action.unconfined} />
            </Fact>
          )}
        {action.kind === "command" && action.typed_into && (
          <Fact name={t("typed-into")}>
            <Exact text={action.typed_into.command} />
          </Fact>
        )}
        <Fact name={t("where")}>
          <span title={checkout?.folder ?? item.workspace}>
            {checkout ? t("where-worktree", { name, worktree: checkout.worktree }) : name}
          </span>
        </Fact>
        {action.kind === "command" && action.workdir && (
          <Fact name={t("workdir")}>
            <Exact text={relativePath(action.workdir, checkout?.folder ?? item.workspace)} />
          </Fact>
        )}
        <Fact name={t("who")}>
          {item.agent &&
            `${t(item.root === item.session ? "who-agent" : "who-subagent", { agent: item.agent })} `}
          <SessionLink item={item} />
        </Fact>
        {always.length > 0 && (
          <Fact name={t("saves")}>
            {always.map((pattern) => (
              <OfferedRule key={pattern.kind + pattern.text} pattern={pattern} />
            ))}
          </Fact>
        )}
      </Facts>
    </Card>
  );
}

function OfferedRule({ pattern }: { pattern: Pattern }): ReactNode {
  const hosts = useOperation("app/info", {}).data?.registries.join(", ") ?? "";
  return (
    <div className="flex flex-wrap items-baseline gap-x-2">
      <code className="code rounded-chip bg-hover px-1">
        <Exact text={pattern.text} />
      </code>
      <span className="text-detail text-muted">
        {isAllRegistries(pattern) ? t("registries", { hosts }) : common(`rule-${pattern.kind}`)}
      </span>
    </div>
  );
}
