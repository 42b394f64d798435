import { useSyncExternalStore } from "react";
import { language } from "./i18n";
import { once } from "./once";
import { common } from "./strings";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

function number(options: Intl.NumberFormatOptions): (value: number) => string {
  const formatter = once(() => new Intl.NumberFormat(language, options));
  return (value) => formatter().format(value);
}

function unit(name: string, maximumFractionDigits = 0): (value: number) => string {
  return number({ style: "unit", unit: name, unitDisplay: "narrow", maximumFractionDigits });
}

const tenths = unit("second", 1);
const seconds = unit("second");
const minutes = unit("minute");
const hours = unit("hour");
const days = unit("day");
const compact = number({ notation: "compact", maximumFractionDigits: 1 });
const milliseconds = unit("millisecond");
const BYTES = ["kilobyte", "megabyte", "gigabyte"].map((name) =>
  number({ style: "unit", unit: name, maximumFractionDigits: 1 }),
);
const percent = number({ style: "percent" });
const USD = { style: "currency", currency: "USD" } as const;
const dollars = number(USD);
const cents = number({ ...USD, maximumSignificantDigits: 2 });
const dateTime = once(
  () =>
    new Intl.DateTimeFormat(language, {
      month: "short",
      day: "numeric",
      hour: "2-digit",
      minute: "2-digit",
      second: "2-digit",
      hourCycle: "h23",
    }),
);

/** `0.4s`, `14s`, `2m 5s` */
export function formatDuration(ms: number): string {
  if (ms < 10_000) return tenths(ms / 1000);
  const whole = Math.floor(ms / 1000);
  if (ms < MINUTE) return seconds(whole);
  return `${minutes(Math.floor(whole / 60))} ${seconds(whole % 60)}`;
}

/** `now`, `2m`, `3h`, `12d` */
export function formatAge(time: string, now: number): string {
  const age = now - Date.parse(time);
  if (age < MINUTE) return common("now");
  if (age < HOUR) return minutes(Math.floor(age / MINUTE));
  return age < DAY ? hours(Math.floor(age / HOUR)) : days(Math.floor(age / DAY));
}

/** `12.4K` */
export function formatCount(count: number): string {
  return compact(count);
}

/** `0.4 kB`, `12.4 MB`, in steps of 1000. */
export function formatBytes(bytes: number): string {
  const step = bytes < 1e6 ? 0 : bytes < 1e9 ? 1 : 2;
  return BYTES[step]?.(bytes / 1000 ** (step + 1)) ?? "";
}

/** `$12.40`, `$0.0031` */
export function formatCost(usd: number): string {
  return (usd > 0 && usd < 0.1 ? cents : dollars)(usd);
}

/** `12.4K tokens · $0.03`, without what is nothing or unknown. */
export function formatSpend(tokens: number, usd: number | null): string {
  const parts = [
    tokens > 0 && common("tokens", { tokens: formatCount(tokens) }),
    usd && formatCost(usd),
  ];
  return parts.filter(Boolean).join(" · ");
}

/** `31%` */
export function formatShare(share: number): string {
  return percent(share);
}

/** `12,400` */
export function formatNumber(count: number): string {
  return count.toLocaleString(language);
}

/** `240ms`, and from a second on as `formatDuration` */
export function formatLatency(ms: number): string {
  return ms < 1000 ? milliseconds(ms) : formatDuration(ms);
}

/** `Mar 31`, of a day such as `2026-03-31` */
export function formatDay(day: string): string {
  const date = new Date(`${day}T00:00`);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return date.toLocaleDateString(language, { year, month: "short", day: "numeric" });
}

export function formatTime(time: string): string {
  return dateTime().format(new Date(time));
}

/** `Mon, Mar 31, 09:00` */
export function formatAppointment(time: string, timeZone?: string): string {
  const day = { weekday: "short", month: "short", day: "numeric" } as const;
  const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" } as const;
  return new Date(time).toLocaleString(language, { ...day, ...clock, timeZone });
}

const tickers = new Set<() => void>();
let clock: number | undefined;

/** All share one timer, so that an idle page wakes once a second. */
function everySecond(onTick: () => void): () => void {
  if (tickers.size === 0) {
    clock = window.setInterval(() => {
      for (const tick of tickers) tick();
    }, 1000);
  }
  tickers.add(onTick);
  return () => {
    tickers.delete(onTick);
    if (tickers.size === 0) clearInterval(clock);
  };
}

/** The present, in steps of `stepMs`: the component is drawn again at each. */
export function useNow(stepMs = 30_000): number {
  return useSyncExternalStore(everySecond, () => Math.floor(Date.now() / stepMs) * stepMs);
}
