import { clsx } from "clsx";
import { Check, Copy, type LucideIcon } from "lucide-react";
import { type ComponentProps, type ReactNode, useState } from "react";
import { common } from "@/lib/strings";
import { Spinner } from "./Status";
import { toastError } from "./Toasts";
import { tooltip } from "./Tooltip";

const VARIANTS = {
  filled: "bg-accent px-3 font-medium text-canvas outline-offset-2 enabled:hover:bg-accent/90",
  outline: "border border-edge bg-raised px-2.5 font-medium enabled:hover:bg-selected",
  danger: "border border-edge bg-raised px-2.5 font-medium text-failed enabled:hover:bg-removed",
  ghost: "px-2 text-muted enabled:hover:bg-hover enabled:hover:text-ink aria-expanded:bg-hover",
};

type ButtonProps = ComponentProps<"button"> & {
  variant?: keyof typeof VARIANTS;
  icon?: LucideIcon;
  busy?: boolean;
};

export function Button(props: ButtonProps): ReactNode {
  const { variant = "outline", icon: Icon, busy, disabled, className, children, ...rest } = props;
  return (
    <button
      type="button"
      disabled={disabled || busy}
      className={clsx(
        "inline-flex h-7 shrink-0 items-center justify-center gap-1.5 rounded-control text-control whitespace-nowrap transition-colors disabled:opacity-50",
        VARIANTS[variant],
        className,
      )}
      {...rest}
    >
      {busy ? <Spinner /> : Icon && <Icon />}
      {children}
    </button>
  );
}

type IconButtonProps = ComponentProps<"button"> & {
  icon: LucideIcon;
  label: string;
  keys?: string;
};

export function IconButton(props: IconButtonProps): ReactNode {
  const { icon: Icon, label, keys, className, ...rest } = props;
  return (
    <button
      {...tooltip(label, keys)}
      type="button"
      aria-label={label}
      className={clsx(
        "inline-flex size-6 shrink-0 items-center justify-center rounded-control text-muted transition-colors enabled:hover:bg-selected enabled:hover:text-ink disabled:opacity-50 aria-expanded:bg-selected",
        className,
      )}
      {...rest}
    >
      <Icon />
    </button>
  );
}

export function CopyButton({ text, className }: { text: string; className?: string }): ReactNode {
  const [copied, setCopied] = useState(false);
  const copy = async (): Promise<void> => {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  };
  return (
    <IconButton
      icon={copied ? Check : Copy}
      label={common(copied ? "copied" : "copy")}
      className={className}
      onClick={() => copy().catch(toastError)}
    />
  );
}
