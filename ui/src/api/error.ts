import { localize } from "@/lib/localize";
import type { ErrorCode, Error as WireError } from "./generated";

/** The engine's codes, and that of being refused by it. */
export type FailureCode = ErrorCode | "unauthorized";

export class ApiError extends Error {
  readonly code: FailureCode;

  constructor({ code, message }: Omit<WireError, "code"> & { code: FailureCode }) {
    super(localize(message));
    this.code = code;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
