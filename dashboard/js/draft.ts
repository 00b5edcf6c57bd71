// The validator's text in localStorage, as `{ "version": 1, "text": "…" }`.

export function loadDraft(key: string): string | undefined {
  try {
    const draft: unknown = JSON.parse(localStorage.getItem(key) ?? "null");
    return draft && typeof draft === "object" && "text" in draft && typeof draft.text === "string" ? draft.text : undefined;
  } catch {
    return undefined;
  }
}

export function saveDraft(key: string, text: string): void {
  try {
    localStorage.setItem(key, JSON.stringify({ version: 1, text }));
  } catch (error) {
    console.warn("Slotwise could not save the draft.", error);
  }
}
