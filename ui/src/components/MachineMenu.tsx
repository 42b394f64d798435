import { ChevronDown, Laptop, Server } from "lucide-react";
import type { ReactNode } from "react";
import { LOCAL, type Machine } from "@/api/machines";
import { useMachines } from "@/api/remotes";
import { common } from "@/lib/strings";
import { Button } from "./Button";
import { Menu, MenuItem } from "./Menu";

export function machineName(machine: Machine): string {
  return machine === LOCAL ? common("this-computer") : machine;
}

/** Chooses a machine. Without a remote, there is nothing to choose. */
export function MachineMenu(props: {
  value: Machine;
  onChange(machine: Machine): void;
}): ReactNode {
  const { value, onChange } = props;
  const machines = useMachines();
  if (machines.length === 1 && value === LOCAL) return null;
  const iconOf = (machine: Machine) => (machine === LOCAL ? Laptop : Server);
  const trigger = (
    <Button
      variant="ghost"
      icon={iconOf(value)}
      aria-label={common("machine", { name: machineName(value) })}
    >
      <span className="max-w-40 truncate">{machineName(value)}</span>
      <ChevronDown className="size-3.5" />
    </Button>
  );
  return (
    <Menu trigger={trigger}>
      {machines.map((machine) => (
        <MenuItem
          key={machine}
          icon={iconOf(machine)}
          checked={machine === value}
          onSelect={() => onChange(machine)}
        >
          {machineName(machine)}
        </MenuItem>
      ))}
    </Menu>
  );
}

/** Names the remote that something is on. */
export function MachineTag({ machine }: { machine: Machine }): ReactNode {
  if (machine === LOCAL) return null;
  return (
    <span className="flex max-w-40 shrink-0 items-center gap-1 text-muted">
      <Server className="size-3.5" />
      <span className="truncate">{machine}</span>
    </span>
  );
}
