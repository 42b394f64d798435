import type { ReactNode } from "react";
import type { Text } from "@/api/generated";
import { english } from "@/lib/localize";
import { common } from "@/lib/strings";
import { Section } from "./Page";
import { Sentence } from "./Sentence";

/** What could not be loaded, in the engine's words. */
export function Problems({ problems }: { problems: Text[] }): ReactNode {
  if (problems.length === 0) return null;
  return (
    <Section title={common("problems")}>
      {problems.map((problem) => (
        <p key={english(problem)} className="text-failed wrap-anywhere">
          <Sentence text={problem} />
        </p>
      ))}
    </Section>
  );
}
