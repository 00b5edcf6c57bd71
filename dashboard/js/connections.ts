// What the page knows about the browser's connections. `src/sources/live/connections.rs` shares them between watches.

/** In milliseconds. A tab calls `hasOtherTabs` at least once during each watch. */
const ANNOUNCE_EVERY = 1000;
const PRESENT_FOR = 25_000;

const multiplexed = new Set<string>();

export function limitedOrigin(url: string): string | undefined {
  const origin = URL.canParse(url, document.baseURI) ? new URL(url, document.baseURI).origin : url;
  const requests = (): PerformanceResourceTiming[] => performance.getEntriesByType("resource") as PerformanceResourceTiming[];
  if (!multiplexed.has(origin) && requests().some((each) => each.name.startsWith(`${origin}/`) && /^h[23]/.test(each.nextHopProtocol))) {
    multiplexed.add(origin);
  }
  return multiplexed.has(origin) ? undefined : origin;
}

let channel: BroadcastChannel | undefined;
/** By origin: when this tab last announced that it watches the origin, and when another tab did. */
const said = new Map<string, number>();
const heard = new Map<string, number>();

export function hasOtherTabs(origin: string): boolean {
  if (!channel) {
    channel = new BroadcastChannel("slotwise.connections");
    channel.onmessage = ({ data }: MessageEvent<string>) => heard.set(data, Date.now());
  }
  if (Date.now() - (said.get(origin) ?? 0) > ANNOUNCE_EVERY) {
    said.set(origin, Date.now());
    channel.postMessage(origin);
  }
  return Date.now() - (heard.get(origin) ?? 0) < PRESENT_FOR;
}
