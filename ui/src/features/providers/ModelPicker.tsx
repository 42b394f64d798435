import { ChevronDown, Settings } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useOperation } from "@/api/client";
import type { ModelChoice } from "@/api/generated";
import { useSettings } from "@/api/settings";
import { navigate } from "@/app/navigation";
import type { ComposerTarget } from "@/app/registry";
import { Button } from "@/components/Button";
import { PickerItem } from "@/components/Picker";
import { Popover } from "@/components/Popover";
import { ModelList } from "./ModelList";
import { isConnected, nameOf, resolve, useDefaultModel } from "./model";
import { t } from "./strings";

/** A button that names a model, and offers those of every connected provider. */
export function ModelButton(props: {
  variant: "ghost" | "outline";
  current?: ModelChoice;
  onPick(provider: string, model: string): void;
}): ReactNode {
  const { variant, current, onPick } = props;
  const [open, setOpen] = useState(false);
  const settings = useSettings();
  const providers = useOperation("provider/list", {}, { enabled: open }).data ?? [];
  const name = current ? nameOf(current) : t("models.choose");
  const trigger = (
    <Button variant={variant} aria-label={t("models.button", { name })} className="max-w-full">
      <span className="max-w-56 truncate">{name}</span>
      <ChevronDown className="size-3.5" />
    </Button>
  );
  return (
    <Popover trigger={trigger} open={open} onOpenChange={setOpen} className="w-88">
      <ModelList
        providers={providers.filter((provider) => isConnected(provider, settings))}
        current={current}
        onPick={(provider, model) => {
          setOpen(false);
          onPick(provider, model);
        }}
      >
        {variant === "ghost" && (
          <PickerItem onSelect={() => navigate("settings", "providers")}>
            <Settings className="text-muted" />
            {t("manage")}
          </PickerItem>
        )}
      </ModelList>
    </Popover>
  );
}

export function ModelPicker({ target }: { target: ComposerTarget }): ReactNode {
  const settings = useSettings();
  const fallback = useDefaultModel();
  const chosen = target.options.model;
  return (
    <ModelButton
      variant="ghost"
      current={chosen ? resolve(chosen, settings) : fallback}
      onPick={(provider, model) => target.setOptions({ model: { kind: "named", provider, model } })}
    />
  );
}
