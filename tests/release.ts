// The files of a release, unpacked outside the checkout and run with no Rust or Node on PATH.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { parse } from "yaml";
import { sha256 } from "../tools/release/archive.js";
import { onPath } from "./support/browser.js";
import { install, tokenOf, withoutHelm } from "./support/chart.js";
import { CONFIG, type Json, node, start, until } from "./support/common.js";
import { ControlPlane, skip } from "./support/control-plane.js";

const ACCOUNT = "var/run/secrets/kubernetes.io/serviceaccount";
const withoutRoot = process.getuid?.() !== 0 && "NOT RUN: only root may chroot into the image";

describe("a release", { skip: withoutHelm }, () => {
  const scratch = mkdtempSync(join(tmpdir(), "slotwise-"));
  const out = join(scratch, "out");
  const made = (pattern: RegExp): string => join(out, readdirSync(out).find((name) => pattern.test(name)) ?? assert.fail(`no ${pattern}`));

  function unpack(archive: string, name: string): string {
    mkdirSync(join(scratch, name), { recursive: true });
    execFileSync("tar", ["--extract", "--file", archive, "--directory", join(scratch, name)]);
    return join(scratch, name);
  }

  before(() => {
    const flags = ["--out", out, "--profile", process.env.PROFILE ?? "dev", "--url", "https://example.com/files"];
    execFileSync(process.execPath, ["--import", "tsx", "tools/release/main.ts", ...flags], { stdio: "inherit" });
  });
  after(() => rmSync(scratch, { recursive: true }));

  test("the checksums and the krew manifest match the files, and both packages open", () => {
    assert.equal(execFileSync("sha256sum", ["--check", "SHA256SUMS"], { cwd: out, encoding: "utf8" }).match(/: OK/g)?.length, 5);
    const [{ uri, sha256: sum, bin }] = parse(readFileSync(made(/^slotwise\.yaml$/), "utf8")).spec.platforms;
    const archive = made(/\.tar\.gz$/);
    assert.deepEqual([uri, sum, bin], [archive.replace(out, "https://example.com/files"), sha256(readFileSync(archive)), "slotwise"]);
    assert.match(execFileSync("helm", ["template", made(/chart/), "--set", "prometheusRule.enabled=true"], { encoding: "utf8" }), /alert:/);
    assert.ok(readdirSync(join(unpack(made(/^slotwise-[\d.]+\.tgz$/), "npm"), "package/dist")).includes("spawn.js"));
  });

  test("the archive's binary counts pools, and serves the pages", async (context) => {
    const directory = unpack(made(/\.tar\.gz$/), "archive");
    cpSync("examples/site", directory, { recursive: true });
    const [binary, site] = [join(directory, "slotwise"), ["--config", "master.yaml", "--cluster", "cluster.json"]];
    assert.match(execFileSync(binary, ["pools", ...site], { cwd: directory, env: { PATH: "" }, encoding: "utf8" }), /^a100 /m);
    const served = await start(binary, ["serve", "--port", "0", ...site], { PATH: "" }, directory);
    context.after(() => served.stop());
    assert.match(await (await fetch(served.url)).text(), /<title>Slotwise/);
  });

  test("the image runs as the chart would run it, and outlives its token", { skip: skip || withoutRoot }, async (context) => {
    const layout = unpack(made(/\.oci\.tar$/), "layout");
    const blob = ({ digest }: Json): string => join(layout, "blobs", digest.replace(":", "/"));
    const read = (path: string): Json => JSON.parse(readFileSync(path, "utf8"));
    const manifest = read(blob(read(join(layout, "index.json")).manifests[0]));
    const [root] = manifest.layers.map((layer: Json) => unpack(blob(layer), "root"));
    const { User, Entrypoint } = read(blob(manifest.config)).config;

    const plane = await ControlPlane.start(false);
    context.after(() => plane.stop());
    const args = await install(plane, { config: CONFIG, viewers: [{ kind: "ServiceAccount", name: "viewer", namespace: "default" }] });
    await plane.create({ kind: "ServiceAccount", metadata: { name: "viewer" } });
    const mount = (path: string, content: string | Buffer): void => {
      mkdirSync(join(root, path, ".."), { recursive: true });
      writeFileSync(join(root, `${path}.new`), content);
      renameSync(join(root, `${path}.new`), join(root, path));
    };
    const mountTokenBoundTo = async (name: string): Promise<void> => {
      await plane.create({ kind: "Secret", metadata: { name, namespace: "slotwise" } });
      mount(`${ACCOUNT}/token`, await tokenOf(plane, "slotwise", "slotwise", { apiVersion: "v1", kind: "Secret", name }));
    };
    await mountTokenBoundTo("first");
    mount(`${ACCOUNT}/ca.crt`, readFileSync(join(plane.directory, "apiserver.crt")));
    mount(`${ACCOUNT}/namespace`, "slotwise");
    mount("etc/slotwise/config.yaml", CONFIG);
    chmodSync(root, 0o755);
    const { hostname, port } = new URL(read(plane.kubeconfig).clusters[0].cluster.server);
    const env = { PATH: "", KUBECONFIG: undefined, KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port };
    const served = await start(onPath("chroot") ?? "/usr/sbin/chroot", [`--userspec=${User}`, root, ...Entrypoint, ...args], env);
    context.after(() => served.stop());
    assert.match(readFileSync(`/proc/${served.pid}/status`, "utf8"), /^Uid:\s+65532\s/m);
    // Nothing of the checkout is in reach here, so the pages come from inside the binary.
    assert.equal((await fetch(`${served.url}/policy.wasm`)).headers.get("content-type"), "application/wasm");

    // Each new token of the viewer needs a new review, which the server makes with its own token.
    const gpus = async (): Promise<number> => {
      const headers = { authorization: `Bearer ${await tokenOf(plane, "default", "viewer")}` };
      return ((await (await fetch(`${served.url}/api/v1/summary`, { headers })).json()) as Json).gpus.total;
    };
    await plane.create(node("t-1", 4, { model: "t4" }));
    await until(async () => assert.equal(await gpus(), 4));
    await mountTokenBoundTo("second");
    await plane.call("DELETE", "/api/v1/namespaces/slotwise/secrets/first");
    // A restart ends the watches that the old token opened, and the API server's memory of that token.
    await plane.stopApiServer();
    await plane.startApiServer();
    await plane.create(node("t-2", 2, { model: "t4" }));
    await until(async () => assert.equal(await gpus(), 6), 180);
  });
});
