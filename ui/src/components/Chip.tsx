import { type LucideIcon, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { scrollable } from "@/lib/scrollable";
import { common } from "@/lib/strings";
import { IconButton } from "./Button";
import { Dialog } from "./Dialog";

/** A long text, folded to its name. A click shows it whole. */
export function TextChip(props: {
  icon: LucideIcon;
  label: string;
  text: string;
  onRemove?(): void;
}): ReactNode {
  const { icon: Icon, label, text, onRemove } = props;
  const [open, setOpen] = useState(false);
  return (
    <span className="inline-flex h-6.5 max-w-full items-center rounded-control border border-edge bg-raised">
      <button
        type="button"
        className="flex h-full min-w-0 items-center gap-1.5 px-1.5 text-detail"
        onClick={() => setOpen(true)}
      >
        <Icon className="size-3.5 text-muted" />
        <span className="truncate">{label}</span>
      </button>
      {onRemove && (
        <IconButton icon={X} label={common("remove")} className="-ml-1" onClick={onRemove} />
      )}
      {open && (
        <Dialog wide title={label} onClose={() => setOpen(false)}>
          <pre
            ref={scrollable}
            className="code min-h-0 overflow-auto rounded-control bg-panel px-3 py-2"
          >
            {text}
          </pre>
        </Dialog>
      )}
    </span>
  );
}
