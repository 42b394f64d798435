import type { RuleScope } from "@/api/generated";
import { knownSession, titleOf } from "@/api/sessions";
import { baseName } from "@/lib/text";
import { t } from "./strings";

export function describeScope(scope: RuleScope): string {
  if (scope.kind === "everywhere") return t("scope-everywhere");
  if (scope.kind === "workspace") return t("scope-workspace", { name: baseName(scope.workspace) });
  const session = knownSession(scope.session);
  return session ? t("scope-titled", { title: titleOf(session) }) : t("scope-session");
}

export function scopeId(scope: RuleScope): string {
  if (scope.kind === "everywhere") return scope.kind;
  return scope.kind === "workspace" ? scope.workspace : scope.session;
}
