import { translator } from "./i18n";

/** The strings that the shell and several features share. */
export const common = translator("common");
