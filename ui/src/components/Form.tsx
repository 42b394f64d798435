import { clsx } from "clsx";
import { ChevronDown } from "lucide-react";
import { Switch as SwitchPrimitive, ToggleGroup } from "radix-ui";
import type { ComponentProps, KeyboardEvent, ReactNode } from "react";

const FIELD =
  "min-w-0 rounded-control border border-input bg-raised px-2 text-ink disabled:opacity-50";

export function Form(
  props: Omit<ComponentProps<"form">, "onSubmit"> & { onSubmit(): void },
): ReactNode {
  return (
    <form
      {...props}
      onSubmit={(event) => {
        event.preventDefault();
        event.stopPropagation();
        props.onSubmit();
      }}
    />
  );
}

/** An `onKeyDown` for a text of several lines, where Enter submits and Shift Enter breaks the line. */
export function submitOnEnter(event: KeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key !== "Enter" || event.shiftKey) return;
  event.preventDefault();
  event.currentTarget.form?.requestSubmit();
}

export function Input({ className, ...props }: ComponentProps<"input">): ReactNode {
  return (
    <input
      autoComplete="off"
      spellCheck={false}
      className={clsx(FIELD, "h-7", className)}
      {...props}
    />
  );
}

export function TextArea({ className, ...props }: ComponentProps<"textarea">): ReactNode {
  return <textarea className={clsx(FIELD, "resize-none py-1", className)} {...props} />;
}

/** A control under its label. */
export function Field(props: { label: string; hint?: string; children: ReactNode }): ReactNode {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is the child
    <label className="flex min-w-0 flex-col gap-1">
      <span className="font-medium">{props.label}</span>
      {props.children}
      {props.hint && <span className="text-detail text-muted">{props.hint}</span>}
    </label>
  );
}

export type Choice<Value extends string> = { value: Value; label: string };

type ChooserProps<Value extends string> = {
  label: string;
  value: Value;
  choices: Choice<Value>[];
  onChange(value: NoInfer<Value>): void;
};

export function Select<Value extends string>(props: ChooserProps<Value>): ReactNode {
  return (
    <span className="relative inline-flex min-w-0">
      <select
        aria-label={props.label}
        value={props.value}
        onChange={(event) => props.onChange(event.target.value as Value)}
        className="h-7 w-full appearance-none truncate rounded-control border border-input bg-raised pr-7 pl-2"
      >
        {props.choices.map(({ value, label }) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
      <ChevronDown className="pointer-events-none absolute top-1.5 right-1.5 text-muted" />
    </span>
  );
}

export function SelectField<Value extends string>(
  props: ChooserProps<Value> & { hint?: string },
): ReactNode {
  return (
    <Field label={props.label} hint={props.hint}>
      <Select {...props} />
    </Field>
  );
}

/** A few choices, all in sight. */
export function Segmented<Value extends string>(props: ChooserProps<Value>): ReactNode {
  return (
    <ToggleGroup.Root
      type="single"
      aria-label={props.label}
      value={props.value}
      onValueChange={(value: Value) => value && props.onChange(value)}
      className="inline-flex max-w-full shrink-0 flex-wrap rounded-control bg-selected p-0.5"
    >
      {props.choices.map(({ value, label }) => (
        <ToggleGroup.Item
          key={value}
          value={value}
          className="h-6 rounded-chip px-2.5 whitespace-nowrap text-muted transition-colors hover:text-ink data-[state=on]:bg-canvas data-[state=on]:text-ink"
        >
          {label}
        </ToggleGroup.Item>
      ))}
    </ToggleGroup.Root>
  );
}

export function Checkbox(props: {
  checked: boolean;
  onChange(checked: boolean): void;
  children: ReactNode;
}): ReactNode {
  return (
    <label className="flex min-h-7 min-w-0 items-center gap-2">
      <input
        type="checkbox"
        className="size-3.5 shrink-0 accent-accent"
        checked={props.checked}
        onChange={(event) => props.onChange(event.target.checked)}
      />
      {props.children}
    </label>
  );
}

export function Switch(props: {
  label: string;
  checked: boolean;
  onChange(checked: boolean): void;
}): ReactNode {
  return (
    <SwitchPrimitive.Root
      aria-label={props.label}
      checked={props.checked}
      onCheckedChange={props.onChange}
      className="relative h-5 w-8 shrink-0 rounded-full bg-input outline-offset-2 transition-colors before:absolute before:-inset-1 data-[state=checked]:bg-accent"
    >
      <SwitchPrimitive.Thumb className="block size-4 translate-x-0.5 rounded-full bg-canvas transition-transform data-[state=checked]:translate-x-3.5" />
    </SwitchPrimitive.Root>
  );
}
