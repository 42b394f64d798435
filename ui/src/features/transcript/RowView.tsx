import { memo, type ReactNode } from "react";
import { shallow } from "zustand/shallow";
import type { Session } from "@/api/generated";
import type { Log } from "@/api/log";
import { Boundary } from "@/components/States";
import { CallLine, CallsRow } from "./CallRow";
import { MessageRow } from "./MessageRow";
import { Receipt } from "./Receipt";
import { ReplyRow } from "./ReplyRow";
import type { Row } from "./rows";
import { TurnEnd } from "./TurnEnd";

type RowProps = { row: Row; session: Session; log: Log };

function draw({ row, session, log }: RowProps): ReactNode {
  switch (row.kind) {
    case "message":
      return <MessageRow event={row.event} session={session} />;
    case "reply":
      return <ReplyRow id={`${session.id}:${row.key}`} reply={row.event?.reply} log={log} />;
    case "calls":
      return (
        <div className={row.calls[0]?.inner ? "ml-2 border-l pl-4" : undefined}>
          <CallsRow calls={row.calls} session={session} log={log} />
        </div>
      );
    case "returned":
      return <CallLine returned call={row.call} session={session} log={log} />;
    case "receipt":
      return <Receipt asked={row.asked} answer={row.answer} />;
    case "end":
      return <TurnEnd event={row.event} began={row.began} session={session} />;
    case "event":
      return <row.view.Component event={row.event} session={session} />;
  }
}

/** Rows are built anew whenever the log grows, mostly from the same events. */
function isSame({ row, ...rest }: RowProps, { row: next, ...others }: RowProps): boolean {
  return shallow(row, next) && shallow(rest, others);
}

export const RowView = memo(function RowView(props: RowProps): ReactNode {
  return <Boundary>{draw(props)}</Boundary>;
}, isSame);
