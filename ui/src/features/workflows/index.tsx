import { clsx } from "clsx";
import { Workflow } from "lucide-react";
import type { ReactNode } from "react";
import { useOperation } from "@/api/client";
import type { Workspace } from "@/api/generated";
import { type EventOf, eventRow, type Feature, type ToolProps } from "@/app/registry";
import { CodeBlock, Output } from "@/components/Code";
import { openDialog } from "@/components/Dialog";
import { MenuItem } from "@/components/Menu";
import { textArgument } from "@/features/tools/Bodies";
import { Proposals } from "./Proposals";
import { t } from "./strings";

function ScriptBody(props: ToolProps): ReactNode {
  return (
    <>
      <CodeBlock code={textArgument(props, "script").trim()} language="js" />
      {props.result?.output && <Output text={props.result.output} />}
    </>
  );
}

function ProposalsItem({ workspace: { path } }: { workspace: Workspace }): ReactNode {
  const { data = [] } = useOperation("proposal/list", { workspace: path }, { staleTime: 0 });
  const open = (): void => openDialog((close) => <Proposals workspace={path} onClose={close} />);
  return (
    data.length > 0 && (
      <MenuItem icon={Workflow} onSelect={open}>
        {t("proposals")}
      </MenuItem>
    )
  );
}

/** A line that a script wrote, among its calls. One that starts with `# ` begins a phase. */
function Progress({ event: { text } }: { event: EventOf<"progressed"> }): ReactNode {
  const phase = text.startsWith("# ");
  return (
    <p
      className={clsx(
        "ml-2 border-l py-1 pl-4 whitespace-pre-wrap wrap-anywhere",
        phase ? "font-medium" : "text-muted",
      )}
    >
      {(phase ? text.slice(2) : text).trimEnd()}
    </p>
  );
}

export default {
  eventRows: [eventRow("progressed", Progress)],
  toolViews: [
    {
      tool: "workflow",
      icon: Workflow,
      describe: () => ({ verb: t("workflow"), object: "" }),
      Body: ScriptBody,
    },
    {
      tool: "tool_define",
      icon: Workflow,
      describe: (props) => ({ verb: t("define"), object: textArgument(props, "name") }),
      Body: ScriptBody,
    },
    {
      tool: "tool_undefine",
      icon: Workflow,
      describe: (props) => ({ verb: t("undefine"), object: textArgument(props, "name") }),
    },
    {
      tool: "dyn__*",
      icon: Workflow,
      describe: ({ tool }) => ({ verb: t("script"), object: tool.replace(/^dyn__|_\w{8}$/g, "") }),
    },
  ],
  workspaceMenu: [{ id: "proposals", order: 35, Component: ProposalsItem }],
} satisfies Feature;
