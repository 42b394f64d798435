import type { UseQueryResult } from "@tanstack/react-query";
import { useOperation } from "@/api/client";
import type { ApiError } from "@/api/error";
import type { FullBoard } from "./view";

export function useBoards(workspace: string): UseQueryResult<FullBoard[], ApiError> {
  return useOperation("board/list", { workspace }) as UseQueryResult<FullBoard[], ApiError>;
}
