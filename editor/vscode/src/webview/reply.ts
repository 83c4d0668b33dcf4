/** Reads from the server what is too dear to be part of every update. */

import { useEffect, useRef, useState } from "preact/hooks";
import type { Method, Outcome } from "../panel/messages";
import type { Requests } from "../protocol";
import { request } from "./host";

/** Asks again when `version` changes, one request at a time, and keeps the last reply meanwhile. */
export function useReply<M extends Method>(
  method: M,
  params: Requests[M]["params"],
  version: unknown,
): Partial<Outcome<Requests[M]["result"]>> {
  const [reply, setReply] = useState<{ version: unknown; outcome: Outcome<Requests[M]["result"]> }>();
  const asking = useRef(false);
  useEffect(() => {
    if (asking.current || (reply && reply.version === version)) return;
    asking.current = true;
    void request(method, params).then((outcome) => {
      asking.current = false;
      setReply({ version, outcome });
    });
  }, [version, reply]);
  return reply?.outcome ?? {};
}
