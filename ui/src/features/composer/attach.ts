import { call } from "@/api/client";
import { toastError } from "@/components/Toasts";
import { countLines } from "@/lib/text";
import { editDraft } from "./drafts";
import { t } from "./strings";

const FOLD_LINES = 12;
const FOLD_CHARACTERS = 1500;
const MAX_PASTE_CHARACTERS = 1_000_000;
const MAX_IMAGE_MB = 20;

export function isLong(text: string): boolean {
  return text.length > FOLD_CHARACTERS || countLines(text) > FOLD_LINES;
}

export function attachPaste(key: string, text: string): void {
  if (text.length > MAX_PASTE_CHARACTERS) {
    toastError(t("paste-too-large", { limit: MAX_PASTE_CHARACTERS }));
  } else {
    editDraft(key, ({ pastes }) => ({ pastes: [...pastes, text] }));
  }
}

export function base64Of(file: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).replace(/^[^,]*,/, ""));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

export async function attachImage(key: string, base64: string): Promise<void> {
  const image = await call("image/store", { base64 });
  editDraft(key, ({ images }) => ({
    images: [...images.filter(({ hash }) => hash !== image.hash), image],
  }));
}

async function attachFile(key: string, file: File): Promise<void> {
  const { name } = file;
  if (!file.type.startsWith("image/")) throw new Error(t("not-an-image", { name }));
  if (file.size > MAX_IMAGE_MB << 20)
    throw new Error(t("image-too-large", { name, limit: MAX_IMAGE_MB }));
  await attachImage(key, await base64Of(file));
}

export async function attachImages(key: string, files: File[]): Promise<void> {
  for (const file of files) await attachFile(key, file).catch(toastError);
}
