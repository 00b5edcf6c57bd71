// Writes an OCI image archive without a container engine. Follows opencontainers/image-spec 1.1, `image-layout.md`.
import { cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { pack, sha256 } from "./archive.js";

/** For a Determined master behind HTTPS. An API server's certificate comes with the service account. */
const CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt";

export interface Image {
  binary: string;
  version: string;
  architecture: string;
}

export function writeImage({ binary, version, architecture }: Image, scratch: string, file: string): void {
  const [root, layout] = [join(scratch, "root"), join(scratch, "layout")];
  cpSync(binary, join(root, "usr/local/bin/slotwise"));
  if (existsSync(CERTIFICATES)) cpSync(CERTIFICATES, join(root, CERTIFICATES), { dereference: true });
  mkdirSync(join(layout, "blobs/sha256"), { recursive: true });
  const blob = (type: string, content: Buffer | object): object => {
    const bytes = Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content));
    writeFileSync(join(layout, "blobs/sha256", sha256(bytes)), bytes);
    return { mediaType: `application/vnd.oci.image.${type}`, digest: `sha256:${sha256(bytes)}`, size: bytes.length };
  };

  const layer = pack(root, join(scratch, "layer.tar"), false);
  const platform = { architecture, os: "linux" };
  const config = blob("config.v1+json", {
    ...platform,
    config: { User: "65532:65532", Entrypoint: ["/usr/local/bin/slotwise"], ExposedPorts: { "8080/tcp": {} } },
    rootfs: { type: "layers", diff_ids: [`sha256:${sha256(layer)}`] },
  });
  const manifest = blob("manifest.v1+json", {
    schemaVersion: 2,
    mediaType: "application/vnd.oci.image.manifest.v1+json",
    config,
    layers: [blob("layer.v1.tar+gzip", gzipSync(layer))],
  });
  const annotations = { "org.opencontainers.image.ref.name": version };
  writeFileSync(join(layout, "index.json"), JSON.stringify({ schemaVersion: 2, manifests: [{ ...manifest, platform, annotations }] }));
  writeFileSync(join(layout, "oci-layout"), JSON.stringify({ imageLayoutVersion: "1.0.0" }));
  pack(layout, file, false);
}
