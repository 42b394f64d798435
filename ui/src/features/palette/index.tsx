import { Keyboard } from "lucide-react";
import type { Feature } from "@/app/registry";
import { openDialog } from "@/components/Dialog";
import { Palette } from "./Palette";
import { Shortcuts } from "./Shortcuts";
import { t } from "./strings";

const showShortcuts = (): void => openDialog((close) => <Shortcuts onClose={close} />);

export default {
  actions: [
    {
      id: "palette.open",
      label: t("title"),
      order: 0,
      keys: "mod+k",
      run: () => openDialog((close) => <Palette onClose={close} />),
    },
    { id: "help", label: t("keys"), icon: Keyboard, keys: "mod+/", run: showShortcuts },
  ],
  slashCommands: [{ name: "help", description: t("keys"), run: showShortcuts }],
} satisfies Feature;
