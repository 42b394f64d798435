function dayOf(date: Date): string {
  const parts = [date.getFullYear(), date.getMonth() + 1, date.getDate()];
  return parts.map((part) => String(part).padStart(2, "0")).join("-");
}

/** The local day that lies `count` days after `day`, or after today. */
export function addDays(count: number, day?: string): string {
  const date = day ? new Date(`${day}T12:00`) : new Date();
  date.setDate(date.getDate() + count);
  return dayOf(date);
}

export function daysBetween(first: string, last: string): string[] {
  const days: string[] = [];
  for (let day = first; day <= last; day = addDays(1, day)) days.push(day);
  return days;
}
