import type { Column, Work } from "@/api/generated";
import { optionalNumber } from "@/lib/fields";

/** A column while it is edited. It leads to others by their keys, so that they can be renamed. */
export type TypedColumn = {
  key: string;
  name: string;
  work: Work;
  success: string;
  failure: string;
  limit: string;
  minutes: string;
};

export function typedColumns(columns: Column[]): TypedColumn[] {
  function keyOf(name?: string | null): string {
    const place = columns.findIndex((it) => it.name.toLowerCase() === name?.toLowerCase());
    return place < 0 ? "" : String(place);
  }
  return columns.map(({ name, work, on_success, on_failure, limit, minutes }, place) => ({
    key: String(place),
    name,
    work,
    success: keyOf(on_success),
    failure: keyOf(on_failure),
    limit: String(limit ?? ""),
    minutes: String(minutes ?? ""),
  }));
}

export function parseColumns(columns: TypedColumn[]): Column[] {
  const nameOf = (key: string) => columns.find((it) => it.key === key)?.name.trim() ?? null;
  return columns.map(({ name, work, success, failure, limit, minutes }) => ({
    name: name.trim(),
    work,
    on_success: nameOf(success),
    on_failure: nameOf(failure),
    limit: optionalNumber(limit, 1),
    minutes: optionalNumber(minutes, 1),
  }));
}
