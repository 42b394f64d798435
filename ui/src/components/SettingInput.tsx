import { clsx } from "clsx";
import { type ComponentProps, type ReactNode, useState } from "react";
import { change } from "@/api/client";
import { setSetting } from "@/api/settings";
import { parseNumber } from "@/lib/fields";
import { Input, Switch } from "./Form";
import { Row } from "./Page";
import { toastError } from "./Toasts";

type SettingProps = Omit<ComponentProps<"input">, "value"> & {
  path: string[];
  value?: string | number | null;
};

/** Saves a setting on Enter or when it is left. Emptied, it removes the setting. */
export function SettingInput(props: SettingProps & { parse?(text: string): unknown }): ReactNode {
  const { path, value, parse = String, ...input } = props;
  const [typed, setTyped] = useState<string>();
  const [refused, setRefused] = useState(false);

  async function save(): Promise<void> {
    if (typed === undefined) return;
    const text = typed.trim();
    try {
      await change("settings/set", { path, value: text ? parse(text) : null });
      setTyped((now) => (now === typed ? undefined : now));
    } catch (error) {
      setRefused(true);
      toastError(error);
    }
  }

  return (
    <Input
      {...input}
      aria-invalid={refused}
      className={clsx(input.className, "aria-invalid:border-failed")}
      value={typed ?? value ?? ""}
      onChange={(event) => {
        setTyped(event.target.value);
        setRefused(false);
      }}
      onBlur={save}
      onKeyDown={(event) => event.key === "Enter" && save()}
    />
  );
}

export function NumberSetting(
  props: SettingProps & { least?: number; decimal?: boolean },
): ReactNode {
  const { least, decimal, className = "w-28", ...setting } = props;

  return (
    <SettingInput
      {...setting}
      inputMode={decimal ? "decimal" : "numeric"}
      className={clsx("text-right tabular-nums", className)}
      parse={(text) => parseNumber(text, least, decimal)}
    />
  );
}

type SettingRowProps = { title: string; description?: string; path: string[] };

export function NumberRow(
  props: SettingRowProps & { value?: number | null; least?: number },
): ReactNode {
  const { title, description, ...setting } = props;
  return (
    <Row title={title} description={description}>
      <NumberSetting aria-label={title} className="w-20" {...setting} />
    </Row>
  );
}

/** `children` come before the switch. */
export function SwitchRow(
  props: SettingRowProps & { value?: boolean | null; children?: ReactNode },
): ReactNode {
  const { title, description, path, value, children } = props;
  return (
    <Row title={title} description={description}>
      {children}
      <Switch label={title} checked={value ?? false} onChange={(on) => setSetting(path, on)} />
    </Row>
  );
}
