import { ClipboardList, X } from "lucide-react";
import type { ReactNode } from "react";
import { IconButton } from "@/components/Button";
import { TextChip } from "@/components/Chip";
import { StoredImage } from "@/components/StoredImage";
import { common } from "@/lib/strings";
import { countLines } from "@/lib/text";
import { type Draft, editDraft } from "./drafts";

export function Attachments({ draftKey, draft }: { draftKey: string; draft: Draft }): ReactNode {
  const { images, pastes } = draft;
  if (images.length + pastes.length === 0) return null;
  return (
    <div className="flex flex-wrap items-end gap-2 px-3 pt-3">
      {images.map((image, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: the same image may be here twice
        <span key={index} className="relative flex">
          <StoredImage image={image} height={56} />
          <IconButton
            icon={X}
            label={common("remove")}
            className="absolute -top-2 -right-2 scale-85 rounded-full! border border-edge bg-raised"
            onClick={() => editDraft(draftKey, () => ({ images: images.toSpliced(index, 1) }))}
          />
        </span>
      ))}
      {pastes.map((text, index) => (
        <TextChip
          // biome-ignore lint/suspicious/noArrayIndexKey: the same text may be here twice
          key={index}
          icon={ClipboardList}
          label={common("paste", { count: countLines(text) })}
          text={text}
          onRemove={() => editDraft(draftKey, () => ({ pastes: pastes.toSpliced(index, 1) }))}
        />
      ))}
    </div>
  );
}
