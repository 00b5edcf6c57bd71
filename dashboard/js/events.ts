// What a view tells its host. `Event` in `src/ui.rs` has the same list.
import type { PoolRef, Pools, Report } from "../../policy/js/types.js";
import type { Edits } from "./kept.js";

export type Demo = "determined" | "jupyterhub";

export type ViewEvent =
  | { name: "input"; detail: string }
  | { name: "setAside"; detail: string }
  | { name: "takeBack"; detail: string }
  | { name: "report"; detail: Report }
  | { name: "pools"; detail: Pools }
  | { name: "pool"; detail: PoolRef }
  | { name: "demo"; detail: Demo }
  | { name: "edits"; detail: Edits }
  | { name: "forget"; detail?: undefined };
