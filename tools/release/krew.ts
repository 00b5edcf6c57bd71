// The krew manifest for the archives in a directory.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { sha256 } from "./archive.js";

/** `baseUrl` is where the archives will be published. Without it, the manifest works only with `krew install --archive`. */
export function krewManifest(directory: string, version: string, description: string, baseUrl = "."): string {
  const platforms = readdirSync(directory)
    .sort()
    .flatMap((name) => {
      const [, os, arch] = /-(linux|darwin)-(\w+)\.tar\.gz$/.exec(name) ?? [];
      if (!os) return [];
      const uri = `${baseUrl.replace(/\/$/, "")}/${name}`;
      return { selector: { matchLabels: { os, arch } }, uri, sha256: sha256(readFileSync(join(directory, name))), bin: "slotwise" };
    });
  return stringify({
    apiVersion: "krew.googlecontainertools.github.com/v1alpha2",
    kind: "Plugin",
    metadata: { name: "slotwise" },
    spec: { version: `v${version}`, shortDescription: "Say why GPU jobs wait, and count free slots", description, platforms },
  });
}
