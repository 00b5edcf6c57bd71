// The messages between the page and the policy. Calls are answered in the order in which they were sent.

/** A worker, its global scope, or one end of a MessageChannel. */
export interface Port {
  onmessage: ((event: MessageEvent) => void) | null;
  postMessage(message: unknown, options?: StructuredSerializeOptions): void;
}

/** The form in which the page wants the answer. */
export type Form = { as: "json"; lists: string[] } | { as: "file" };

export type Call =
  /** `request` is the JSON of a `Request`. The Rust views write it, and the worker passes it on without parsing it. */
  { type: "ask"; site: number; request: string; bytes?: Uint8Array; form: Form } | { type: "close"; site: number };

/** An answer's JSON. In a long answer the lists are empty, and their items follow in slices. */
export interface Reply {
  json: string;
  slices: { list: string; json: string }[];
}

export type Outcome = { reply: Reply | Blob | null } | { error: string };
