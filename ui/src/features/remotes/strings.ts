import { translator } from "@/lib/i18n";

export const t = translator("remotes");
