// CodeMirror, as a view of a text that the Rust side owns.
import { autocompletion, type CompletionContext, type CompletionResult } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { HighlightStyle, type IndentContext, indentService, syntaxHighlighting } from "@codemirror/language";
import { lintKeymap, type Diagnostic as Mark, setDiagnostics } from "@codemirror/lint";
import type { Text } from "@codemirror/state";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { Answers, Diagnostic } from "../../policy/js/types.js";
import { PINNED_HEIGHT } from "./pin.js";

export interface Callbacks {
  edited(text: string): void;
  /** Takes the JSON of a `Fix`. */
  fix(json: string): void;
  /** Returns the JSON of the answer to a `complete` request. */
  complete(text: string, offset: number): Promise<string>;
}

export interface CodeEditor {
  /** Without `diagnostics`, the current underlines stay until new diagnostics arrive. */
  show(text: string, diagnostics?: string): void;
  jump(line: number, column: number): void;
  focus(): void;
  destroy(): void;
}

const colours = HighlightStyle.define([
  { tag: tags.propertyName, color: "var(--accent)" },
  { tag: tags.string, color: "var(--good)" },
  { tag: [tags.comment, tags.meta], color: "var(--muted)" },
  { tag: [tags.labelName, tags.typeName], color: "var(--warn)" },
]);

const wavy = (colour: string): Record<string, string> => ({
  backgroundImage: "none",
  textDecoration: `underline wavy ${colour}`,
  textUnderlineOffset: "3px",
  textDecorationSkipInk: "none",
});

const theme = EditorView.theme({
  "&": { maxHeight: "min(70vh, 680px)", fontSize: "0.92em" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.55" },
  ".cm-content": { minHeight: "258px", padding: "8px 0", caretColor: "var(--text)" },
  ".cm-gutters": { border: "none", borderRadius: "var(--radius)", background: "var(--surface)", color: "var(--muted)" },
  ".cm-lintRange-error": wavy("var(--bad)"),
  ".cm-lintRange-warning": wavy("var(--stranded)"),
  ".cm-lintRange-info": { backgroundImage: "none", textDecoration: "underline dotted var(--muted)" },
  ".cm-tooltip, .cm-panels": { border: "1px solid var(--border)", background: "var(--surface)", color: "var(--text)" },
  ".cm-diagnostic": { maxWidth: "min(480px, 90vw)" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--accent)", color: "var(--surface)" },
});

function offset(doc: Text, line: number, column: number): number {
  const { from, to } = doc.line(Math.min(line, doc.lines));
  return Math.min(from + column - 1, to);
}

/** The one change that turns `before` into `after`, so that the cursor and undo survive a fix. */
function difference(before: string, after: string): { from: number; to: number; insert: string } {
  const shorter = Math.min(before.length, after.length);
  let from = 0;
  while (from < shorter && before[from] === after[from]) from++;
  let kept = 0;
  while (kept < shorter - from && before[before.length - 1 - kept] === after[after.length - 1 - kept]) kept++;
  return { from, to: before.length - kept, insert: after.slice(from, after.length - kept) };
}

/** CodeMirror holds neither a byte order mark nor carriage returns. */
function plain(text: string): string {
  return text.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
}

/** As `Prose` does, shows the text between backticks as code. Nothing in the message is treated as HTML. */
function prose(message: string): HTMLElement {
  const paragraph = document.createElement("p");
  for (const [index, part] of message.split("`").entries()) {
    paragraph.append(index % 2 === 1 ? Object.assign(document.createElement("code"), { textContent: part }) : part);
  }
  return paragraph;
}

/** After a key without a value, or one that opens a block scalar, the next line is indented under that key. */
function indentUnderKey(context: IndentContext, position: number): number | undefined {
  if (context.simulatedBreak !== position) return undefined;
  const beforeKey = /^((?: *- )* *)[^\s#][^#]*:(?: +[|>][+-]?)?(?: +#.*| *)$/.exec(context.lineAt(position, -1).text)?.[1];
  return beforeKey === undefined ? undefined : beforeKey.length + context.unit;
}

export function mount(parent: HTMLElement, label: string, first: Parameters<CodeEditor["show"]>, callbacks: Callbacks): CodeEditor {
  let newline = "\n";
  let isShowing = false;

  const complete = async (context: CompletionContext): Promise<CompletionResult | null> => {
    const { from, to, options }: Answers["complete"] = JSON.parse(await callbacks.complete(context.state.doc.toString(), context.pos));
    // At the start of a new line, Enter must add another line and not accept a completion.
    if (from === context.pos && !context.explicit && !context.matchBefore(/: $/)) return null;
    return { from, to, options: options.map(({ label, insert }) => ({ label, apply: insert })) };
  };

  const view = new EditorView({
    parent,
    root: parent.getRootNode() as Document | ShadowRoot,
    doc: plain(first[0]),
    extensions: [
      lineNumbers(),
      history(),
      yaml(),
      indentService.of(indentUnderKey),
      EditorView.scrollMargins.of(() => ({ top: PINNED_HEIGHT })),
      syntaxHighlighting(colours),
      theme,
      autocompletion({ override: [complete], icons: false }),
      keymap.of([...defaultKeymap, ...historyKeymap, ...lintKeymap]),
      EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
      // The page handles dropped files, because a file may be a dump of a gigabyte.
      EditorView.domEventHandlers({ drop: (event) => parent.closest(".app") !== null && dropOnPage(event) }),
      EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
      EditorView.updateListener.of((update) => {
        if (update.docChanged && !isShowing) callbacks.edited(update.state.doc.sliceString(0, undefined, newline));
      }),
    ],
  });

  const mark = (found: Diagnostic): Mark[] => {
    if (found.file || !found.line) return [];
    const from = offset(view.state.doc, found.line, found.column ?? 1);
    const to = offset(view.state.doc, found.endLine ?? found.line, found.endColumn ?? 1);
    const actions = (found.fixes ?? []).map((fix) => ({
      name: fix.title.replaceAll("`", ""),
      apply: () => callbacks.fix(JSON.stringify(fix)),
    }));
    const message = `${found.message} ${found.help ?? ""}`;
    return [{ from, to: Math.max(from, to), severity: found.severity, message, renderMessage: () => prose(message), actions }];
  };

  const show = (text: string, diagnostics?: string): void => {
    newline = text.includes("\r\n") ? "\r\n" : "\n";
    const [before, after] = [view.state.doc.toString(), plain(text)];
    isShowing = true;
    if (before !== after) view.dispatch({ changes: difference(before, after) });
    isShowing = false;
    if (diagnostics) view.dispatch(setDiagnostics(view.state, (JSON.parse(diagnostics) as Diagnostic[]).flatMap(mark)));
  };
  show(...first);

  return {
    show,
    jump(line, column) {
      const anchor = offset(view.state.doc, line, column);
      view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
      view.focus();
    },
    focus: () => view.focus(),
    destroy: () => view.destroy(),
  };
}

/** By default, Chromium keeps the selection's colour in a style attribute, which a strict CSP reports. */
function typeOverSelection({ inputType, data }: InputEvent, view: EditorView): boolean {
  if (inputType !== "insertText" || !data || view.state.selection.main.empty) return false;
  view.dispatch(view.state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
  return true;
}

function dropOnPage(event: DragEvent): boolean {
  if (!event.dataTransfer?.files.length) return false;
  event.stopPropagation();
  window.dispatchEvent(new DragEvent("drop", { dataTransfer: event.dataTransfer }));
  return true;
}
