import { Eye, Hand, type LucideIcon, ShieldCheck, ShieldOff } from "lucide-react";
import type { ReactNode } from "react";
import { useOperation } from "@/api/client";
import type { Mode } from "@/api/generated";
import { useSettings } from "@/api/settings";
import type { ComposerTarget } from "@/app/registry";
import { Button } from "@/components/Button";
import { Menu, MenuItem } from "@/components/Menu";
import { common } from "@/lib/strings";

export const MODES: Mode[] = ["plan", "ask", "auto", "full"];

const ICONS: Record<Mode, LucideIcon> = {
  plan: Eye,
  ask: Hand,
  auto: ShieldCheck,
  full: ShieldOff,
};

export function ModePicker({ target }: { target: ComposerTarget }): ReactNode {
  const settings = useSettings();
  const confined = useOperation("app/info", {}).data?.sandbox.kind !== "unavailable";
  const current = target.options.mode ?? settings.mode ?? "auto";
  const trigger = (
    <Button
      variant="ghost"
      icon={ICONS[current]}
      aria-label={`${common("mode")}: ${common(`mode-${current}`)}`}
      className={current === "full" ? "text-needs!" : undefined}
    >
      {common(`mode-${current}`)}
    </Button>
  );
  return (
    <Menu trigger={trigger}>
      {MODES.map((mode) => (
        <MenuItem
          key={mode}
          icon={ICONS[mode]}
          hint={common(mode === "auto" && !confined ? "mode-auto-unconfined" : `mode-${mode}-hint`)}
          checked={mode === current}
          onSelect={() => target.setOptions({ mode })}
        >
          {common(`mode-${mode}`)}
        </MenuItem>
      ))}
    </Menu>
  );
}
