import { type FormEvent, type ReactElement, useEffect, useRef, useState } from "react";
import { type Report, type SlotwisePools, SlotwiseSource, type SlotwiseValidator } from "slotwise/elements";

// Both elements show this one loaded cluster. With `apiUrl` in place of `clusterUrl` it is live.
const source = new SlotwiseSource({
  configUrl: new URL("../site/master.yaml", import.meta.url).href,
  clusterUrl: new URL("../site/cluster.json", import.meta.url).href,
});

function starter(pool: string): string {
  return `entrypoint: python3 train.py\nsearcher: {name: single, metric: loss}\nresources:\n  resource_pool: ${JSON.stringify(pool)}\n  slots_per_trial: 2\n`;
}

export function Console(): ReactElement {
  const pools = useRef<SlotwisePools>(null);
  const validator = useRef<SlotwiseValidator>(null);
  const [text, setText] = useState(starter("a100"));
  const [report, setReport] = useState<Report>();
  // While the cluster is loading, stale or failed, no verdict opens the button.
  const state = report?.source?.state ?? "loading";
  const verdict = state === "live" || state === "file" ? report?.verdict : undefined;
  const [launched, setLaunched] = useState(0);

  // React 18 sets only attributes on a custom element, so properties and events go through refs.
  useEffect(() => {
    if (!pools.current || !validator.current) return;
    const listening = new AbortController();
    pools.current.source = source;
    validator.current.source = source;
    validator.current.addEventListener("slotwise-report", (event) => setReport(event.detail), { signal: listening.signal });
    pools.current.addEventListener("slotwise-pool", (event) => setText(starter(event.detail.name)), { signal: listening.signal });
    return () => listening.abort();
  }, []);

  function launch(event: FormEvent): void {
    event.preventDefault();
    setLaunched(launched + 1);
  }

  return (
    <main>
      <h1>Training console</h1>
      <slotwise-pools ref={pools} compact />
      <form onSubmit={launch}>
        <label htmlFor="config">Experiment config</label>
        <textarea id="config" rows={6} value={text} onChange={(event) => setText(event.target.value)} />
        <slotwise-validator ref={validator} value={text} editor="none" compact />
        <button type="submit" disabled={verdict !== "fits" && verdict !== "waits"}>
          {verdict === "waits" ? "Queue" : "Launch"}
        </button>
        {!verdict && <p>State of the cluster: {state}.</p>}
        <output>Submitted: {launched}</output>
      </form>
    </main>
  );
}
