import { ClipboardList, FileText } from "lucide-react";
import type { ReactNode } from "react";
import type { Part } from "@/api/generated";
import { contributions, type EventOf, type SessionProps } from "@/app/registry";
import { Slots } from "@/app/Slots";
import { CopyButton } from "@/components/Button";
import { TextChip } from "@/components/Chip";
import { Later } from "@/components/Later";
import { StoredImage } from "@/components/StoredImage";
import { scrollable } from "@/lib/scrollable";
import { common } from "@/lib/strings";
import { countLines, textOf } from "@/lib/text";
import { t } from "./strings";

export function MessageRow(props: SessionProps & { event: EventOf<"user_message"> }): ReactNode {
  const { parts } = props.event;
  const text = textOf(parts);
  const attached = parts.filter(({ kind }) => kind !== "text");
  return (
    <article aria-label={t("you")} className="group/message relative pt-4 pb-3">
      <div className="-mx-3 flex flex-col gap-2 rounded-dialog bg-panel px-3 py-2 max-sm:-mx-1">
        {text && (
          <p
            ref={scrollable}
            className="max-h-96 overflow-y-auto text-prose whitespace-pre-wrap wrap-anywhere"
          >
            {text}
          </p>
        )}
        {attached.length > 0 && (
          <div className="flex flex-wrap items-end gap-2 py-1">
            {attached.map((part, index) => (
              // biome-ignore lint/suspicious/noArrayIndexKey: a message's parts never change
              <Attachment key={index} part={part} />
            ))}
          </div>
        )}
      </div>
      <div className="absolute top-1 right-0 flex rounded-control border bg-raised opacity-0 transition-opacity group-hover/message:opacity-100 focus-within:opacity-100 has-aria-expanded:opacity-100">
        <CopyButton text={text} />
        <Later>
          <Slots of={contributions("messageActions")} with={props} />
        </Later>
      </div>
    </article>
  );
}

function Attachment({ part }: { part: Part }): ReactNode {
  if (part.kind === "image") return <StoredImage image={part.image} />;
  if (part.kind === "file") return <TextChip icon={FileText} label={part.path} text={part.text} />;
  const label = common("paste", { count: countLines(part.text) });
  return <TextChip icon={ClipboardList} label={label} text={part.text} />;
}
