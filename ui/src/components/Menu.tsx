import { Check, type LucideIcon } from "lucide-react";
import { DropdownMenu } from "radix-ui";
import type { ReactElement, ReactNode } from "react";

export function Menu(props: {
  trigger: ReactElement;
  align?: "start" | "end";
  open?: boolean;
  onOpenChange?(open: boolean): void;
  children: ReactNode;
}): ReactNode {
  return (
    <DropdownMenu.Root modal={false} open={props.open} onOpenChange={props.onOpenChange}>
      <DropdownMenu.Trigger asChild>{props.trigger}</DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content
          align={props.align ?? "start"}
          sideOffset={4}
          collisionPadding={8}
          // An item may have opened a dialog, which then keeps the focus.
          onCloseAutoFocus={(event) =>
            document.activeElement !== document.body && event.preventDefault()
          }
          className="floating max-h-(--radix-dropdown-menu-content-available-height) max-w-[calc(100vw-16px)] min-w-44 overflow-y-auto p-1"
        >
          {props.children}
        </DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
  );
}

export function MenuItem(props: {
  icon?: LucideIcon;
  hint?: string;
  /** Makes the item one of a set of choices. */
  checked?: boolean;
  onSelect(): void;
  children: ReactNode;
}): ReactNode {
  const { icon: Icon, hint, checked, onSelect, children } = props;
  const choice = checked === undefined ? {} : { role: "menuitemradio", "aria-checked": checked };
  return (
    <DropdownMenu.Item className="menu-item" onSelect={onSelect} {...choice}>
      {Icon && <Icon className="mt-0.5 self-start text-muted" />}
      <span className="min-w-0 flex-1 pr-2">
        {children}
        {hint && <span className="block pb-0.5 text-detail text-muted">{hint}</span>}
      </span>
      {checked !== undefined && <Check className={checked ? "text-accent" : "invisible"} />}
    </DropdownMenu.Item>
  );
}

export function MenuSeparator(): ReactNode {
  return <DropdownMenu.Separator className="-mx-1 my-1 border-t" />;
}
