import { keepPreviousData } from "@tanstack/react-query";
import { type ReactNode, useId } from "react";
import { useOperation } from "@/api/client";
import { Field, Input, SelectField } from "@/components/Form";
import { FieldRow } from "@/components/FormDialog";
import { ErrorText } from "@/components/States";
import type { Fields } from "@/lib/fields";
import { formatAppointment } from "@/lib/format";
import { useSettled } from "@/lib/settled";
import { dayName, RHYTHMS, ruleOf, type Timing, wordsOf } from "./schedule";
import { t } from "./strings";

const TIMES_SHOWN = 3;

const DAYS = [..."1234560"].map((value) => ({ value, label: dayName(value) }));

export function ScheduleFields({
  fields,
}: {
  fields: Fields<Timing & { zone: string }>;
}): ReactNode {
  const { values, set, bind } = fields;
  const { rhythm } = values;
  const zones = useId();
  return (
    <>
      <FieldRow>
        <SelectField
          label={t("rhythm")}
          value={rhythm}
          choices={RHYTHMS.map((value) => ({ value, label: t(`rhythm-${value}`) }))}
          onChange={(next) =>
            set({ rhythm: next, ...(rhythm !== "once" && { cron: ruleOf(values) }) })
          }
        />
        {rhythm === "weekly" && (
          <SelectField
            label={t("day")}
            value={values.day}
            choices={DAYS}
            onChange={(day) => set({ day })}
          />
        )}
        {rhythm === "once" && (
          <Field label={t("date")}>
            <Input placeholder="2027-03-28" {...bind("date")} />
          </Field>
        )}
        {rhythm === "cron" && (
          <Field label={t("cron")}>
            <Input className="code" {...bind("cron")} />
          </Field>
        )}
        {rhythm !== "cron" && rhythm !== "hourly" && (
          <Field label={t("time")}>
            <Input placeholder="09:00" pattern="\d?\d:\d\d" required {...bind("time")} />
          </Field>
        )}
      </FieldRow>
      <Field label={t("zone")}>
        <Input list={zones} {...bind("zone")} />
      </Field>
      <datalist id={zones}>
        {Intl.supportedValuesOf("timeZone").map((zone) => (
          <option key={zone} value={zone} />
        ))}
      </datalist>
      <Preview rule={useSettled(ruleOf(values))} zone={useSettled(values.zone.trim())} />
    </>
  );
}

function Preview({ rule, zone }: { rule: string; zone: string }): ReactNode {
  const { data, error } = useOperation(
    "schedule/next",
    { rule, zone, count: TIMES_SHOWN },
    { gcTime: 0, placeholderData: keepPreviousData },
  );
  return (
    <div role="status" className="min-h-14 rounded-control bg-panel px-3 py-2">
      <ErrorText error={error} />
      {data && !error && (
        <>
          <p className="font-medium">{wordsOf({ rule, zone }, data.words)}</p>
          <p className="text-muted">
            {data.times.length === 0
              ? t("no-times")
              : t("times", { times: data.times.map(formatZoned).join(" · ") })}
          </p>
        </>
      )}
    </div>
  );
}

/** As the clocks of its own zone read, which is what the time says before its offset. */
function formatZoned(time: string): string {
  return formatAppointment(`${time.slice(0, 19)}Z`, "UTC");
}
