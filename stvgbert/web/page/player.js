// Playing a video from frames that the server decodes, so that a box is never on the wrong one.

import { api, clamp, pause, placeOf } from "./common.js";

const CHUNK_FRAMES = 30;
const CHUNKS_KEPT = 24;
const LATE_MILLISECONDS = 200;

export class Player {
  #chunks = new Map();
  #turn = 0;
  isPlaying = false;

  /** `onChange` is called in the same step as each frame is drawn, so the two are seen together. */
  constructor(canvas, video, times, onChange, onFault) {
    Object.assign(this, { canvas, video, times, onChange, onFault });
  }

  /** Stop, and go to a frame. `wanted` is set at once, and `frame` when it is on the screen. */
  async seek(frame) {
    this.stop();
    await this.#show(clamp(frame, 0, this.times.length - 2), this.#turn).catch(this.onFault);
  }

  stop() {
    this.#turn++;
    this.isPlaying = false;
    this.wanted = this.frame;
    this.onChange();
  }

  /** Loop over the span that `loop` gives, which may change meanwhile. */
  async play(loop, from = this.wanted) {
    const turn = ++this.#turn;
    this.isPlaying = true;
    let frame = from, zero = -Infinity;
    try {
      while (turn === this.#turn) {
        if (frame >= loop()[1]) [frame, zero] = [loop()[0], -Infinity];
        await this.#show(frame, turn);
        // Frames are skipped to keep pace, but the clock waits for those still on their way.
        const now = performance.now(), due = 1000 * this.times[frame];
        if (now - zero > due + LATE_MILLISECONDS) zero = now - due;
        const ahead = frame + CHUNK_FRAMES;
        if (ahead - (ahead % CHUNK_FRAMES) < loop()[1]) this.fetch(ahead).catch(() => {});
        await pause(zero + 1000 * this.times[frame + 1] - now);
        frame = Math.max(frame + 1, placeOf(this.times, (performance.now() - zero) / 1000));
      }
    } catch (error) {
      if (turn !== this.#turn) return;
      this.stop();
      this.onFault(error);
    }
  }

  async #show(frame, turn) {
    this.wanted = frame;
    // While the timeline is dragged, only the frames at which it rests are worth fetching.
    if (!this.#chunks.has(Math.floor(frame / CHUNK_FRAMES)) && !this.isPlaying) await pause(40);
    if (turn !== this.#turn) return;
    const picture = new Image();
    picture.src = `data:image/jpeg;base64,${(await this.fetch(frame))[frame % CHUNK_FRAMES]}`;
    await picture.decode();
    if (turn !== this.#turn) return;
    Object.assign(this.canvas, { width: picture.width, height: picture.height });
    this.canvas.getContext("2d").drawImage(picture, 0, 0);
    this.frame = frame;
    this.onChange();
  }

  /** The pictures of the chunk that holds a frame. */
  fetch(frame) {
    const number = Math.floor(frame / CHUNK_FRAMES), chunks = this.#chunks;
    const query = { video: this.video, start: number * CHUNK_FRAMES, count: CHUNK_FRAMES };
    const chunk = chunks.get(number) ?? api("video/frames", { query }).catch(error => {
      chunks.delete(number);
      throw error;
    });
    // A Map keeps its order of insertion, so its first key is the least recently used.
    chunks.delete(number);
    chunks.set(number, chunk);
    if (chunks.size > CHUNKS_KEPT) chunks.delete(chunks.keys().next().value);
    return chunk;
  }
}
