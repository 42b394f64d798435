/** What speech models listen at. */
const RATE = 16_000;
const HEADER_BYTES = 44;

/** A mono 16-bit WAV file. Each of its samples is the mean of those that it stands for. */
export function wavOf(blocks: Float32Array[], rate: number): ArrayBuffer {
  const all = new Float32Array(blocks.reduce((sum, block) => sum + block.length, 0));
  let filled = 0;
  for (const block of blocks) {
    all.set(block, filled);
    filled += block.length;
  }
  const step = Math.max(1, rate / RATE);
  const count = Math.floor(all.length / step);
  const file = new DataView(new ArrayBuffer(HEADER_BYTES + count * 2));
  const writeText = (at: number, text: string): void =>
    new Uint8Array(file.buffer).set(new TextEncoder().encode(text), at);

  writeText(0, "RIFF");
  file.setUint32(4, file.byteLength - 8, true);
  writeText(8, "WAVEfmt ");
  file.setUint32(16, 16, true); // the size of the format
  file.setUint16(20, 1, true); // PCM
  file.setUint16(22, 1, true); // channels
  file.setUint32(24, Math.min(rate, RATE), true);
  file.setUint32(28, Math.min(rate, RATE) * 2, true); // bytes a second
  file.setUint16(32, 2, true); // bytes a sample
  file.setUint16(34, 16, true); // bits a sample
  writeText(36, "data");
  file.setUint32(40, count * 2, true);
  for (let index = 0; index < count; index++) {
    const span = all.subarray(Math.floor(index * step), Math.floor((index + 1) * step));
    const mean = span.reduce((sum, sample) => sum + sample, 0) / span.length;
    file.setInt16(HEADER_BYTES + index * 2, Math.max(-1, Math.min(1, mean)) * 0x7fff, true);
  }
  return file.buffer;
}
