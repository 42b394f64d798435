import { Command } from "cmdk";
import { Search } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { common } from "@/lib/strings";

/** A list that narrows as one types, for a dialog or a popover. */
export function Picker(props: {
  label: string;
  search?: string;
  onSearch?(search: string): void;
  /** Set when the children are already the ones that match. */
  filtered?: boolean;
  children: ReactNode;
}): ReactNode {
  return (
    <Command
      label={props.label}
      shouldFilter={!props.filtered}
      vimBindings={false}
      loop
      className="flex min-h-0 flex-col"
    >
      <div className="flex items-center gap-2 border-b px-3">
        <Search className="text-muted" />
        <Command.Input
          placeholder={props.label}
          value={props.search}
          onValueChange={props.onSearch}
          className="h-10 min-w-0 flex-1 outline-none"
        />
      </div>
      <Command.List className="max-h-96 scroll-py-1 overflow-y-auto p-1">
        <Command.Empty className="p-4 text-center text-muted">{common("no-match")}</Command.Empty>
        {props.children}
      </Command.List>
    </Command>
  );
}

export function PickerGroup(props: ComponentProps<typeof Command.Group>): ReactNode {
  const heading = props.heading && (
    <span className="block px-2 pt-2 pb-1 text-detail text-muted">{props.heading}</span>
  );
  return <Command.Group {...props} heading={heading} />;
}

export function PickerItem(props: ComponentProps<typeof Command.Item>): ReactNode {
  return <Command.Item className="menu-item" {...props} />;
}
