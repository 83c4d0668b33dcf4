/** The task that the panel shows. */

export { Folder as Stage } from "./folder";
