import { create } from "zustand";
import { persist } from "zustand/middleware";
import type { Board, Column } from "@/api/generated";
import { navigate } from "@/app/navigation";
import { t } from "./strings";

const USUAL_BOARD = "board";

/** A board as the engine gives it, with every field filled in. */
export type FullBoard = Required<Board>;

/** The board that each workspace's page was left on. */
export const useChosenBoards = create<Record<string, string>>()(
  persist(() => ({}), { name: "tiller.boards" }),
);

export function chooseBoard(workspace: string, board: string): void {
  useChosenBoards.setState({ [workspace]: board });
}

export function showBoard(workspace: string, board: string): void {
  chooseBoard(workspace, board);
  navigate("board", workspace);
}

export function labelOf({ name, team }: FullBoard): string {
  if (team) return t("team", { name });
  return name === USUAL_BOARD ? t("usual") : name;
}

/** Where a card goes when its work in this column has passed. */
export function nextColumn({ columns }: FullBoard, name: string): Column | undefined {
  const place = columns.findIndex((column) => column.name === name);
  const named = columns[place]?.on_success?.toLowerCase();
  return named ? columns.find((it) => it.name.toLowerCase() === named) : columns[place + 1];
}

/** Any earlier column, and the next one if the card waits in a column that a person moves it from. */
export function destinations(board: FullBoard, name: string): Column[] {
  const place = board.columns.findIndex((column) => column.name === name);
  const kind = board.columns[place]?.work.kind;
  const next = kind === "plain" || kind === "lead" ? nextColumn(board, name) : undefined;
  return [...board.columns.slice(0, place), ...(next ? [next] : [])];
}
