// The Helm chart in deploy/chart, rendered by Helm and installed on a real API server.
import { execFileSync } from "node:child_process";
import { parseAllDocuments } from "yaml";
import { onPath } from "./browser.js";
import type { Json } from "./common.js";
import type { ControlPlane } from "./control-plane.js";

if (!onPath("helm") && process.env.CI) throw new Error("CI never skips the chart, but lacks helm");
export const withoutHelm = !onPath("helm") && "NOT RUN: helm must be on PATH";

const RELEASE = ["slotwise", "deploy/chart", "--namespace", "slotwise", "--values", "-"];

function helm(args: string[], values: object): string {
  return execFileSync("helm", args, { input: JSON.stringify(values), encoding: "utf8", stdio: "pipe" });
}

export function rendered(values: object = {}): Json[] {
  return parseAllDocuments(helm(["template", ...RELEASE], values)).flatMap((document) => document.toJS() ?? []);
}

export const podSpecOf = (objects: Json[]): Json => objects.find(({ kind }) => kind === "Deployment").spec.template.spec;

/** Installs the chart in a namespace that enforces the `restricted` level. Gives the server's arguments, on loopback. */
export async function install(plane: ControlPlane, values: object = {}): Promise<string[]> {
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  await plane.create({ kind: "Namespace", metadata: { name: "slotwise", labels } });
  helm(["install", ...RELEASE, "--kubeconfig", plane.kubeconfig], values);
  const [{ args }] = podSpecOf(rendered(values)).containers;
  return [...args.filter((each: string) => !each.startsWith("--bind=")), "--port=0"];
}

/** With `boundObjectRef`, the token ends when that object is deleted. */
export async function tokenOf(plane: ControlPlane, namespace: string, account: string, boundObjectRef?: object): Promise<string> {
  const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${account}/token`;
  return (await plane.call("POST", path, { spec: { boundObjectRef } })).status.token;
}
