// A text in a link of version 2: UTF-8, in the zlib format, whose checksum shows damage, as base64url.

/** The policy's limit on a text. */
const MAX_BYTES = 4 << 20;
/** Firefox opens no URL of more than a megabyte. */
const MAX_PACKED = 1_000_000;

export async function pack(text: string): Promise<string> {
  const plain = new Blob([text]);
  if (plain.size > MAX_BYTES) throw new Error("the text is larger than 4 MiB, which is the limit");
  const bytes = new Uint8Array(await new Response(plain.stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer());
  const packed = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  if (packed.length > MAX_PACKED) throw new Error("it would be longer than a million characters, which is the limit");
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
    throw new Error(size > MAX_BYTES ? "its text is larger than 4 MiB, which is the limit" : "it is damaged, or was cut short");
  }
}

/** A browser unpacks each piece whole, and a piece can grow a thousandfold. */
function inSmallPieces(bytes: Uint8Array<ArrayBuffer>): ReadableStream<BufferSource> {
  return new ReadableStream({
    start(stream) {
      for (let at = 0; at < bytes.length; at += 1024) stream.enqueue(bytes.subarray(at, at + 1024));
      stream.close();
    },
  });
}
