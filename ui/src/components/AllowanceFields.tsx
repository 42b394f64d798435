import type { ReactNode } from "react";
import type { Allowance } from "@/api/generated";
import { optionalNumber } from "@/lib/fields";
import { formatCost, formatCount, formatDuration, formatNumber } from "@/lib/format";
import { common } from "@/lib/strings";
import { Field, Input } from "./Form";
import { FieldRow } from "./FormDialog";

export const MEASURES = ["steps", "tokens", "usd", "seconds"] as const;
export type Measure = (typeof MEASURES)[number];
export type TypedAllowance = Record<Measure, string>;

export function typedAllowance({ steps, tokens, usd, seconds }: Allowance = {}): TypedAllowance {
  const text = (value?: number | null): string => String(value ?? "");
  return { steps: text(steps), tokens: text(tokens), usd: text(usd), seconds: text(seconds) };
}

export function parseAllowance({ steps, tokens, usd, seconds }: TypedAllowance): Allowance {
  return {
    steps: optionalNumber(steps, 1),
    tokens: optionalNumber(tokens, 1),
    usd: optionalNumber(usd, 0, true),
    seconds: optionalNumber(seconds, 1),
  };
}

export function formatMeasure(measure: Measure, amount: number): string {
  if (measure === "usd") return formatCost(amount);
  if (measure === "seconds") return formatDuration(amount * 1000);
  return measure === "tokens" ? formatCount(amount) : formatNumber(amount);
}

/** Limits on steps, tokens, money and time. An empty one is no limit. */
export function AllowanceFields(props: {
  value: TypedAllowance;
  onChange(value: TypedAllowance): void;
}): ReactNode {
  return (
    <FieldRow>
      {MEASURES.map((measure) => (
        <Field key={measure} label={common(`most-${measure}`)}>
          <Input
            inputMode="decimal"
            placeholder={common("no-limit")}
            value={props.value[measure]}
            onChange={({ target }) => props.onChange({ ...props.value, [measure]: target.value })}
          />
        </Field>
      ))}
    </FieldRow>
  );
}
