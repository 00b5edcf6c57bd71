// The text in a link of version 2: UTF-8, compressed in the zlib format, as base64url. zlib's checksum detects damage.

/** The limit on a link's text, which a short link could otherwise inflate without end. */
const MAX_BYTES = 4 << 20;
/** Firefox opens no URL of more than a megabyte. */
const MAX_PACKED = 1_000_000;

export async function pack(text: string): Promise<string> {
  const plain = new Blob([text]);
  if (plain.size > MAX_BYTES) throw new Error("the text is larger than 4 MiB, which is the limit");
  const bytes = new Uint8Array(await new Response(plain.stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer());
  const packed = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  if (packed.length > MAX_PACKED) throw new Error("the link would be longer than the limit of a million characters");
  return packed.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export async function unpack(packed: string): Promise<string> {
  let size = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(piece, stream) {
      size += piece.length;
      if (size > MAX_BYTES) stream.error();
      else stream.enqueue(piece);
    },
  });
  try {
    const bytes = Uint8Array.from(atob(packed.replaceAll("-", "+").replaceAll("_", "/")), (each) => each.charCodeAt(0));
    const plain = inSmallPieces(bytes).pipeThrough(new DecompressionStream("deflate")).pipeThrough(limit);
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(await new Response(plain).arrayBuffer());
  } catch {
    throw new Error(size > MAX_BYTES ? "its text is larger than 4 MiB, which is the limit" : "the URL is damaged or incomplete");
  }
}

/** A browser decompresses each chunk at once, and a chunk can grow a thousand times larger. */
function inSmallPieces(bytes: Uint8Array<ArrayBuffer>): ReadableStream<BufferSource> {
  return new ReadableStream({
    start(stream) {
      for (let at = 0; at < bytes.length; at += 1024) stream.enqueue(bytes.subarray(at, at + 1024));
      stream.close();
    },
  });
}
