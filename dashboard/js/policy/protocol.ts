// The messages between the page and the policy. Calls are answered in the order in which they were sent.

/** A worker, its global scope, or one end of a MessageChannel. */
export interface Port {
  onmessage: ((event: MessageEvent) => void) | null;
  postMessage(message: unknown, options?: StructuredSerializeOptions): void;
}

/** How the answer is wanted. */
export type Form = { as: "json"; lists: string[] } | { as: "file" };

export type Call =
  /** `request` is the JSON of a `Request`. */
  { type: "ask"; site: number; request: string; bytes?: Uint8Array; form: Form } | { type: "close"; site: number };

/** An answer's JSON. A long one comes with its lists emptied, and their items in slices. */
export interface Reply {
  json: string;
  slices: { list: string; json: string }[];
}

export type Outcome = { reply: Reply | Blob | null } | { error: string };
