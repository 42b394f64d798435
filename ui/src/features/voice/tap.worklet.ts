// Runs on the audio thread, and hands each block of samples to the page.

declare class AudioWorkletProcessor {
  readonly port: MessagePort;
}
declare function registerProcessor(name: string, processor: typeof AudioWorkletProcessor): void;

class Tap extends AudioWorkletProcessor {
  process([input]: Float32Array[][]): boolean {
    if (input?.[0]) this.port.postMessage(input[0]);
    return true;
  }
}

registerProcessor("tap", Tap);

export {};
