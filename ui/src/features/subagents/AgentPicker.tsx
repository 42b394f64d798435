import { ChevronDown, UserRoundCog } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useOperation } from "@/api/client";
import type { ComposerTarget } from "@/app/registry";
import { Button } from "@/components/Button";
import { Menu, MenuItem } from "@/components/Menu";
import { descriptionOf } from "@/lib/builtin";
import { localize } from "@/lib/localize";
import { common } from "@/lib/strings";
import { t } from "./strings";

/** Which agent a new session gets. */
export function AgentPicker({ target }: { target: ComposerTarget }): ReactNode {
  const [open, setOpen] = useState(false);
  const { workspace, options, setOptions } = target;
  const { data = [] } = useOperation("agent/list", { workspace }, { enabled: open, staleTime: 0 });
  const trigger = (
    <Button variant="ghost" icon={UserRoundCog}>
      {options.agent ?? common("usual-agent")}
      <ChevronDown className="size-3.5" />
    </Button>
  );
  return (
    <Menu trigger={trigger} open={open} onOpenChange={setOpen}>
      <div className="max-w-96">
        <MenuItem
          checked={!options.agent}
          hint={t("agent-usual-hint")}
          onSelect={() => setOptions({ agent: null })}
        >
          {common("usual-agent")}
        </MenuItem>
        {data.map(({ name, description, error, warning, source }) => (
          <MenuItem
            key={`${source} ${name}`}
            checked={options.agent === name}
            hint={[
              error ?? descriptionOf("agent", { name, description: localize(description) }),
              warning,
            ]
              .flatMap((it) => (it ? localize(it) : []))
              .join(" ")}
            onSelect={() => setOptions({ agent: name })}
          >
            {name}
          </MenuItem>
        ))}
      </div>
    </Menu>
  );
}
