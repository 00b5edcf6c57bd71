// Puts back the lists of nodes that `policy/src/wasm/node_lists.rs` takes out of an answer.

interface Packed<Answer> {
  answer: Answer;
  /** A number is the position of a table in the last answer. */
  tables: (string[] | number)[];
  lists: { path: string; table: number; positions: number[] }[];
}

export class NodeLists {
  #tables: string[][] = [];

  unpack<Answer extends object>(json: string): Answer {
    const { answer, tables, lists }: Packed<Answer> = JSON.parse(json);
    this.#tables = tables.map((table) => (typeof table === "number" ? (this.#tables[table] ?? []) : table));
    for (const { path, table, positions } of lists) {
      const [keys, names] = [path.split("."), this.#tables[table] ?? []];
      const field = keys.pop() ?? "";
      const owner = keys.reduce<object>((parent, key) => Reflect.get(parent, key), answer);
      const nodes = positions.map((position) => names[position]);
      Reflect.set(owner, field, nodes);
    }
    return answer;
  }
}
