import { create } from "zustand";

type Folds = { all: boolean; chosen: Record<string, boolean> };

// Rows come and go as they scroll, so what the person opened is kept outside them.
const useFolds = create<Folds>(() => ({ all: false, chosen: {} }));

export function useFold(key: string, openAtFirst = false): [open: boolean, toggle: () => void] {
  const open = useFolds(({ all, chosen }) => chosen[key] ?? (all || openAtFirst));
  return [open, () => useFolds.setState(({ chosen }) => ({ chosen: { ...chosen, [key]: !open } }))];
}

export function toggleAllFolds(): void {
  useFolds.setState(({ all }) => ({ all: !all, chosen: {} }));
}
