import { t } from "./strings";
import tap from "./tap.worklet?worker&url";
import { wavOf } from "./wav";

const LONGEST_SECONDS = 300;
const SHORTEST_SECONDS = 0.25;
const BLOCK_SAMPLES = 128;
/** The level is told about twenty times a second. */
const BLOCKS_A_LEVEL = 16;

async function openMicrophone(): Promise<MediaStream> {
  try {
    return await navigator.mediaDevices.getUserMedia({ audio: { channelCount: 1 } });
  } catch {
    throw new Error(t(isSecureContext ? "no-microphone" : "insecure"));
  }
}

function peakOf(blocks: Float32Array[]): number {
  return Math.max(...blocks.map((block) => Math.max(...block.map(Math.abs))));
}

/** Records until `released`, or for five minutes. Gives a WAV file, unless it was only a tap. */
export async function record(
  released: Promise<unknown>,
  onLevel: (level: number) => void,
): Promise<Blob | undefined> {
  const stream = await openMicrophone();
  const context = new AudioContext();
  const blocks: Float32Array[] = [];
  const seconds = (): number => (blocks.length * BLOCK_SAMPLES) / context.sampleRate;
  try {
    await context.audioWorklet.addModule(tap);
    const node = new AudioWorkletNode(context, "tap");
    context.createMediaStreamSource(stream).connect(node).connect(context.destination);
    const full = new Promise<void>((resolve) => {
      node.port.onmessage = ({ data }: MessageEvent<Float32Array>) => {
        blocks.push(data);
        if (blocks.length % BLOCKS_A_LEVEL === 0) onLevel(peakOf(blocks.slice(-BLOCKS_A_LEVEL)));
        if (seconds() >= LONGEST_SECONDS) resolve();
      };
    });
    await Promise.race([released, full]);
    node.port.onmessage = null;
  } finally {
    for (const track of stream.getTracks()) track.stop();
    void context.close();
  }
  return seconds() < SHORTEST_SECONDS ? undefined : new Blob([wavOf(blocks, context.sampleRate)]);
}
