// Labels the profiles on KubeSpawner's spawn form with how many notebooks can start now. It only adds text, so the form works
// whatever happens here. The server is the one that this script came from, or the script's `data-server`.
import type { Availability, ProfileAvailability } from "../../policy/js/types.js";

const EVERY = 5000;
const TIMEOUT = 5000;
const LABEL_CLASS = "slotwise-availability";

type Outcome = Pick<ProfileAvailability, "startsNow" | "verdict" | "waitsFor">;

const script = document.currentScript ?? document.querySelector('script[src$="spawn.js"]');
const server = script?.dataset.server;
const base = new URL(server ? `${server.replace(/\/$/, "")}/` : (script?.getAttribute("src") ?? "."), document.baseURI);
let profiles: ProfileAvailability[] = [];

/** Empty where Slotwise cannot tell. A wait for a new home volume is a normal start. */
function words(outcome: Outcome | undefined): string {
  if (outcome?.verdict === "fits" && outcome.startsNow > 0) return `${outcome.startsNow} can start now`;
  if (outcome?.verdict === "waits" && outcome.waitsFor.some((cause) => cause !== "volume")) return "None free: you will wait";
  return outcome?.verdict === "never" || outcome?.verdict === "invalid" ? "Cannot start" : "";
}

/** KubeSpawner transliterates a slug that it makes from a name, and Slotwise does not, so the name counts too. */
function profileOf(radio: HTMLInputElement, heading: Element): ProfileAvailability | undefined {
  const named = profiles.filter(({ name }) => name === heading.textContent?.trim());
  return profiles.find(({ slug }) => slug === radio.value) ?? (named.length === 1 ? named[0] : undefined);
}

function labelProfile(radio: HTMLInputElement): void {
  const box = radio.closest("label");
  const heading = box?.querySelector("h3");
  if (!box || !heading) return;
  const profile = profileOf(radio, heading);
  const choiceOf = (select: HTMLSelectElement, value: string): ProfileAvailability["choices"][number] | undefined =>
    profile?.choices.find(({ option, key }) => select.id === `profile-option-${radio.value}--${option}` && key === value);
  // The server counts each choice with the defaults of the other options, so it has no count for two changes at once.
  const selects = Array.from(box.querySelectorAll("select"));
  const changed = selects.filter((select) => choiceOf(select, select.value)?.changesPod !== false);
  for (const select of selects) {
    const isKnown = changed.every((other) => other === select);
    for (const option of select.options) {
      option.dataset.name ??= option.text;
      const [label, name] = [isKnown ? words(choiceOf(select, option.value)) : "", option.dataset.name];
      const text = label ? `${name} (${label})` : name;
      if (option.text !== text) option.text = text;
    }
  }
  const [only, second] = changed;
  const label = box.querySelector(`.${LABEL_CLASS}`) ?? Object.assign(document.createElement("p"), { className: LABEL_CLASS });
  label.textContent = second ? "" : words(only ? choiceOf(only, only.value) : profile);
  if (label.textContent) heading.after(label);
  else label.remove();
}

const radios = (): HTMLInputElement[] => Array.from(document.querySelectorAll('#kubespawner-profiles-list input[name="profile"]'));

async function refresh(): Promise<void> {
  if (radios().length === 0) return;
  try {
    const response = await fetch(new URL("api/v1/availability", base), { cache: "no-store", signal: AbortSignal.timeout(TIMEOUT) });
    const { source, profiles: counted }: Availability = await response.json();
    profiles = source.state === "live" || source.state === "file" ? counted : [];
  } catch {
    profiles = [];
  }
  radios().forEach(labelProfile);
  setTimeout(refresh, EVERY);
}

document.addEventListener("change", () => radios().forEach(labelProfile));
if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", refresh);
else void refresh();
