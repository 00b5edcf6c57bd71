// Archives whose bytes depend only on the files in them.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { create } from "tar";

export const sha256 = (bytes: Uint8Array): string => createHash("sha256").update(bytes).digest("hex");

/** Packs what a directory holds, and returns the archive's bytes. */
export function pack(directory: string, file: string, gzip: boolean): Buffer {
  create({ cwd: directory, file, gzip, sync: true, portable: true, mtime: new Date(0) }, readdirSync(directory).sort());
  return readFileSync(file);
}
