import type { ReactNode } from "react";
import type { Session } from "@/api/generated";
import { updateSession } from "@/api/sessions";
import { type ComposerTarget, contributions, type SessionProps } from "@/app/registry";
import { Slots } from "@/app/Slots";
import { Boundary } from "@/components/States";
import { Composer } from "@/features/composer/Composer";
import { Transcript } from "@/features/transcript/Transcript";

function targetOf(session: Session): ComposerTarget {
  return {
    session,
    workspace: session.workspace,
    options: { mode: session.mode, model: session.model },
    setOptions: ({ mode, model }) => updateSession(session.id, { mode, model }),
  };
}

/** A session's transcript, what it waits for, and its composer. It fills a flex column. */
export function Conversation({ session }: SessionProps): ReactNode {
  return (
    <>
      <Boundary>
        <Transcript session={session} />
      </Boundary>
      <div className="column flex max-h-[80%] shrink-0 flex-col gap-2 px-2! pb-3 sm:px-3!">
        <Slots of={contributions("docks")} with={{ session }} />
        <Boundary>
          <Composer target={targetOf(session)} />
        </Boundary>
      </div>
    </>
  );
}
