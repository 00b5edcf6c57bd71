// Asks for a token until `slotwise serve` accepts one. The token stays in this tab's memory, and is never stored.
import { askServer, type Served, SignInNeeded } from "./served.js";

const HOW = "Paste a token that your cluster accepts. `kubectl create token SERVICE_ACCOUNT` prints one. An admin can also give you one.";

export interface Session {
  served: Served | undefined;
  headers: Record<string, string>;
}

function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function withCode(message: string): (Node | string)[] {
  return message.split("`").map((text, index) => (index % 2 ? element("code", {}, text) : text));
}

function askForToken(root: HTMLElement, refusal: string): Promise<string> {
  const heading = element("h1", {}, "Sign in to Slotwise");
  if (!isSecureContext) {
    const why =
      "This page came over plain HTTP, where others could read your token. Open it with https://, or through kubectl port-forward.";
    root.replaceChildren(element("main", { className: "sign-in" }, heading, element("p", { role: "alert" }, why)));
    return new Promise(() => {});
  }
  // Without a name, the field can never be sent in a URL.
  const input = element("input", { type: "password", required: true, autocomplete: "off", pattern: "\\s*[!-~]+\\s*" });
  const form = element(
    "form",
    { className: "panel" },
    heading,
    element("p", { role: "alert" }, ...withCode(refusal)),
    element("p", { className: "muted" }, ...withCode(HOW)),
    element("label", { className: "field" }, element("span", {}, "Token"), input),
    element("button", { type: "submit" }, "Sign in"),
  );
  root.replaceChildren(element("main", { className: "sign-in" }, form));
  input.focus();
  return new Promise((resolve) =>
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      resolve(input.value.trim());
    }),
  );
}

/** Asks for nothing if the server has no sign-in, or if a proxy adds the token. */
export async function signIn(root: HTMLElement): Promise<Session> {
  for (let headers = {}; ; ) {
    try {
      const served = await askServer(headers);
      root.replaceChildren();
      return { served, headers };
    } catch (error) {
      if (!(error instanceof SignInNeeded)) throw error;
      headers = { authorization: `Bearer ${await askForToken(root, error.message)}` };
    }
  }
}
