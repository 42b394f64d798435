import { defaultFilter } from "cmdk";

/** The items whose names match a fuzzy query, best first. An empty query keeps all, in order. */
export function bestMatches<Item>(
  items: Item[],
  query: string,
  name: (item: Item) => string,
): Item[] {
  if (!query.trim()) return items;
  return items
    .map((item) => ({ item, score: defaultFilter(name(item), query.trim()) }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ item }) => item);
}
