import { create } from "zustand";
import type { Image, Part, SessionId } from "@/api/generated";
import { keyOn, shownMachine } from "@/api/machines";
import { toastError } from "@/components/Toasts";
import { textOf } from "@/lib/text";
import { t } from "./strings";

/** A message that is not sent yet. */
export type Draft = {
  text: string;
  pastes: string[];
  images: Image[];
  /** Picked with `@`. Those that the text still names are sent along. */
  files: string[];
};

export const EMPTY: Draft = { text: "", pastes: [], images: [], files: [] };

/** Without a session, it is the draft that starts one. Its images are stored on one machine. */
export function draftKeyOf(session?: SessionId, machine = shownMachine()): string {
  return session ?? keyOn(machine, "new");
}

const PREFIX = "tiller.draft.";

function stored(): Record<string, Draft> {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
  return Object.fromEntries(
    keys.flatMap((key) => {
      try {
        return [[key.slice(PREFIX.length), { ...EMPTY, ...JSON.parse(localStorage[key]) }]];
      } catch {
        return [];
      }
    }),
  );
}

const useDrafts = create<Record<string, Draft>>(stored);

export function useDraft(key: string): Draft {
  return useDrafts((drafts) => drafts[key] ?? EMPTY);
}

export function isEmpty({ text, pastes, images }: Draft): boolean {
  return !text.trim() && pastes.length === 0 && images.length === 0;
}

export function editDraft(key: string, edit: (draft: Draft) => Partial<Draft>): void {
  const before = useDrafts.getState()[key] ?? EMPTY;
  const draft = { ...before, ...edit(before) };
  useDrafts.setState({ [key]: draft });
  try {
    if (isEmpty(draft)) localStorage.removeItem(PREFIX + key);
    else localStorage.setItem(PREFIX + key, JSON.stringify(draft));
  } catch {
    toastError(t("draft-too-large"));
  }
}

/** Puts a message back, ahead of whatever was typed since. */
export function restoreDraft(key: string, back: Draft): void {
  editDraft(key, (draft) => ({
    text: [back.text, draft.text].filter(Boolean).join("\n\n"),
    pastes: [...back.pastes, ...draft.pastes],
    images: [...back.images, ...draft.images],
    files: [...back.files, ...draft.files],
  }));
}

export function draftOf(parts: Part[]): Draft {
  return {
    text: textOf(parts),
    pastes: parts.flatMap((part) => (part.kind === "paste" ? [part.text] : [])),
    images: parts.flatMap((part) => (part.kind === "image" ? [part.image] : [])),
    files: parts.flatMap((part) => (part.kind === "file" ? [part.path] : [])),
  };
}
