import { translator } from "@/lib/i18n";
import type strings from "./locales/en.json";

export const t = translator<typeof strings>("shell");
