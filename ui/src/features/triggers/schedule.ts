import type { Schedule } from "@/api/generated";
import { language } from "@/lib/i18n";
import { t } from "./strings";

export const RHYTHMS = ["hourly", "daily", "weekdays", "weekly", "once", "cron"] as const;
export type Rhythm = (typeof RHYTHMS)[number];

/** A rule as the editor's controls hold it. Each rhythm reads only some of the fields. */
export type Timing = { rhythm: Rhythm; time: string; day: string; date: string; cron: string };

const twoDigits = (number: string): string => number.padStart(2, "0");

export function ruleOf({ rhythm, time, day, date, cron }: Timing): string {
  if (rhythm === "cron") return cron.trim();
  if (rhythm === "hourly") return "0 * * * *";
  if (rhythm === "once") return `${date}T${time.padStart(5, "0")}`;
  const [hour, minute] = time.split(":").map((part) => part.replace(/^0(?=\d)/, ""));
  return `${minute} ${hour} * * ${{ daily: "*", weekdays: "1-5", weekly: day }[rhythm]}`;
}

/** The simplest controls that give this rule back. */
export function timingOf(rule: string, today: string): Timing {
  const usual: Timing = { rhythm: "cron", time: "09:00", day: "1", date: today, cron: rule };
  if (rule === "0 * * * *") return { ...usual, rhythm: "hourly" };
  const [, date, time] = /^(\d{4}-\d\d-\d\d)T(\d\d:\d\d)$/.exec(rule) ?? [];
  if (date && time) return { ...usual, rhythm: "once", date, time };
  const [, minute, hour, days] = /^(\d\d?) (\d\d?) \* \* (\*|1-5|[0-6])$/.exec(rule) ?? [];
  if (!minute || !hour || !days) return usual;
  const timed = { ...usual, time: `${twoDigits(hour)}:${twoDigits(minute)}` };
  if (days === "*") return { ...timed, rhythm: "daily" };
  return days === "1-5"
    ? { ...timed, rhythm: "weekdays" }
    : { ...timed, rhythm: "weekly", day: days };
}

/** `day` is cron's number for it. The first of January 2023 was a Sunday. */
export function dayName(day: string): string {
  return new Date(2023, 0, 1 + Number(day)).toLocaleDateString(language, { weekday: "long" });
}

/** A schedule in the person's language. Only the engine can word a cron rule of their own. */
export function wordsOf({ rule, zone }: Schedule, enginesWords: string): string {
  const { rhythm, time, day, date } = timingOf(rule, "");
  if (rhythm === "cron") return enginesWords;
  return t(`words-${rhythm}`, { time, day: dayName(day), date, zone });
}
