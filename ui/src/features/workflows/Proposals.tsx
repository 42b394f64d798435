import type { ReactNode } from "react";
import { act, useOperation } from "@/api/client";
import type { ToolProposal } from "@/api/generated";
import { Button } from "@/components/Button";
import { Dialog } from "@/components/Dialog";
import { Rows } from "@/components/Page";
import { EmptyState, Loaded } from "@/components/States";
import { ActionView } from "@/features/inbox/ActionView";
import { common } from "@/lib/strings";
import { t } from "./strings";

/** The scripts that runs without a person wanted to keep as tools. */
export function Proposals(props: { workspace: string; onClose(): void }): ReactNode {
  const list = useOperation("proposal/list", { workspace: props.workspace }, { staleTime: 0 });
  return (
    <Dialog
      wide
      calm
      title={t("proposals")}
      description={t("proposals-hint")}
      onClose={props.onClose}
    >
      <Loaded query={list}>
        {(all) =>
          all.length === 0 ? (
            <EmptyState>{t("proposals-none")}</EmptyState>
          ) : (
            <Rows>
              {all.map((proposal) => (
                <Proposal key={proposal.tool.spec.name} proposal={proposal} />
              ))}
            </Rows>
          )
        }
      </Loaded>
    </Dialog>
  );
}

function Proposal({ proposal }: { proposal: ToolProposal }): ReactNode {
  const { workspace, tool, accepted } = proposal;
  const { name, description } = tool.spec;
  const decide = (accept: boolean) => act("proposal/decide", { workspace, name, accept });
  return (
    <li className="flex flex-col gap-2 py-3">
      <div className="flex items-center gap-2">
        <p className="min-w-0 flex-1 wrap-anywhere">{description}</p>
        <Button onClick={() => decide(false)}>{common("remove")}</Button>
        {!accepted && <Button onClick={() => decide(true)}>{t("accept")}</Button>}
      </div>
      <ActionView action={{ kind: "define", name, source: tool.source }} workspace={workspace} />
    </li>
  );
}
