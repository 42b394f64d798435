import { Circle, CircleCheck, CircleDot, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import type { ChecklistItem, ItemStatus } from "@/api/generated";
import { folderOf } from "@/api/sessions";
import type { ToolProps } from "@/app/registry";
import { CodeBlock, Output } from "@/components/Code";
import { DiffView } from "@/components/DiffView";
import { PatchView } from "@/components/PatchView";
import { scrollable } from "@/lib/scrollable";
import { t } from "./strings";

const FITS_ON_THE_LINE = 48;

export function textArgument({ input }: ToolProps, name: string): string {
  const value = input[name];
  return typeof value === "string" ? value : "";
}

export function checklistOf({ result }: ToolProps): ChecklistItem[] {
  return result?.detail?.kind === "checklist" ? result.detail.items : [];
}

export function ChangeBody({ result, session }: ToolProps): ReactNode {
  const detail = result?.detail;
  if (detail?.kind !== "wrote" && detail?.kind !== "patched")
    return result && <Output text={result.output} />;
  return (
    <div ref={scrollable} className="max-h-96 overflow-y-auto rounded-control border">
      {detail.kind === "wrote" ? (
        <DiffView diff={detail.diff} path={detail.path} />
      ) : (
        <PatchView files={detail.files} folder={folderOf(session)} />
      )}
    </div>
  );
}

export function CommandBody(props: ToolProps): ReactNode {
  if (props.result?.detail?.kind === "patched") return <ChangeBody {...props} />;
  const command = textArgument(props, "command");
  const cut = command.length > FITS_ON_THE_LINE || command.includes("\n");
  return (
    <>
      {cut && <CodeBlock code={command} language="bash" />}
      {props.result?.output && <Output tail text={props.result.output} />}
    </>
  );
}

const MARKS: Record<ItemStatus, [LucideIcon, string]> = {
  todo: [Circle, "text-muted"],
  doing: [CircleDot, "text-accent"],
  done: [CircleCheck, "text-done"],
};

export function ChecklistBody(props: ToolProps): ReactNode {
  const items = checklistOf(props);
  if (items.length === 0) return props.result && <Output text={props.result.output} />;
  return (
    <ul className="flex flex-col gap-1">
      {items.map(({ text, status }, index) => {
        const [Icon, tone] = MARKS[status];
        return (
          // biome-ignore lint/suspicious/noArrayIndexKey: a logged list never changes
          <li key={index} className="flex gap-2 wrap-anywhere">
            <Icon role="img" aria-label={t(`item-${status}`)} className={`mt-0.5 ${tone}`} />
            <span className={status === "done" ? "text-muted" : undefined}>{text}</span>
          </li>
        );
      })}
    </ul>
  );
}
