import { Tooltip as Primitive } from "radix-ui";
import type { ReactElement, ReactNode } from "react";
import { keyCaps } from "@/lib/keys";

export function Tooltip(props: {
  label: ReactNode;
  keys?: string;
  children: ReactElement;
}): ReactNode {
  return (
    <Primitive.Root disableHoverableContent>
      <Primitive.Trigger
        asChild
        // A closing menu hands focus back to its button, which is no reason to explain the button.
        onFocus={(event) => event.relatedTarget === null && event.preventDefault()}
      >
        {props.children}
      </Primitive.Trigger>
      <Primitive.Portal>
        <Primitive.Content
          sideOffset={6}
          collisionPadding={8}
          className="floating flex max-w-80 items-center gap-2 rounded-control! px-2 py-1 text-detail wrap-anywhere"
        >
          {props.label}
          {props.keys && <Keys keys={props.keys} />}
        </Primitive.Content>
      </Primitive.Portal>
    </Primitive.Root>
  );
}

/** A shortcut such as `mod+k`, as this system names its keys. */
export function Keys({ keys }: { keys: string }): ReactNode {
  return (
    <kbd className="font-sans text-detail font-normal whitespace-nowrap text-muted">
      {keyCaps(keys).join(" ")}
    </kbd>
  );
}
