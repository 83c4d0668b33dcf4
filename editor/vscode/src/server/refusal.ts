/** Tells the server's refusals apart. */

import { ResponseError } from "vscode-languageclient/node";
import { REFUSED, type RefusalCode } from "../protocol";

export function isRefusal(error: unknown, code: RefusalCode): error is Error {
  return error instanceof ResponseError && error.code === REFUSED && error.data?.code === code;
}
