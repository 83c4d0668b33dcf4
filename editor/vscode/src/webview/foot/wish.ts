/** A command's wish for the composer, which waits until there is one to take it. */

import type { Addressee } from "../../panel/messages";
import { fleeting, useValue } from "../memory";

interface Wish {
  to: Addressee;
  text: string;
}

export function wish(what: Wish): void {
  fleeting.set("wish", what);
}

export function useWish() {
  return useValue<Wish>(fleeting, "wish");
}
