// One open hit: playing it, and turning what a person says of it into a label.

import { drawBoxes } from "./boxes.js";
import { $, api, clock, placeOf, setText } from "./common.js";
import { VERDICTS, verdictOf } from "./labels.js";
import { Player } from "./player.js";
import { drawPlayhead, drawTimeline } from "./timeline.js";
import { Draft, middle, sameObject, spanOf, trackOf } from "./tubes.js";

/** How far the timeline reaches to each side of the span, and how far playing does. */
const VIEW_SECONDS = 15, LEAD_SECONDS = 0.7;
/** A track that scores under this share of the best one's score is drawn only when pointed at. */
const UNLIKELY_SHARE = 0.01;

const dialog = $("#viewer");

function widened([start, end], times, seconds) {
  const last = Math.max(end, placeOf(times, times[end] + seconds));
  return [placeOf(times, times[start] - seconds), last];
}

export class Viewer {
  #actions = Promise.resolve();
  #previewed;

  /** Actions run in turn, so that each starts from what the one before it saved. */
  act(action) {
    const last = this.#actions.then(action).catch(async error => {
      this.say(error.message, "fault");
      this.preview();
      if (error.status === 409) await this.labels.reload().then(() => this.#load()).catch(() => {});
    });
    this.#actions = last;
    dialog.ariaBusy = true;
    last.then(() => (dialog.ariaBusy = last !== this.#actions));
  }

  /** `hits` are those that Next and Previous go through. */
  open(hits, hit, labels) {
    // Not in turn: behind a slow action, it would open after the Esc that was meant to close it.
    if (!dialog.open) dialog.showModal();
    dialog.focus();
    dialog.dataset.state = "loading";
    this.act(async () => {
      this.scene?.player.stop();
      Object.assign(this, { hits, labels, scene: undefined });
      this.say("");
      await labels.reload();
      await this.#go(hit);
    });
  }

  close() {
    this.scene?.player.stop();
    dialog.close();
  }

  say(text, kind = "") {
    Object.assign($("#message"), { textContent: text, className: kind });
  }

  async step(by) {
    const hit = this.hits[this.hits.indexOf(this.hit) + by];
    if (hit) this.say("");
    if (hit) await this.#go(hit);
  }

  play() {
    const { player, times } = this.scene;
    player.play(() => widened(this.draft.span, times, LEAD_SECONDS));
  }

  /** Show a draft while it is being dragged, or with none, go back to the stored one. */
  preview(draft) {
    this.#previewed = draft;
    this.#draw();
  }

  get shown() {
    return this.#previewed ?? this.draft;
  }

  keepPreview() {
    const draft = this.#previewed, hit = this.hit;
    if (draft) this.act(() => hit === this.hit && this.correct(draft));
  }

  pick(track) {
    const hit = this.hit;
    this.act(() => hit === this.hit && this.takeTrack(track));
  }

  async takeTrack(track) {
    const draft = this.draft.withTrack(track);
    if (sameObject(draft.answer(this.scene), this.#otherTubes().filter(one => !one.rejected))) {
      return this.say("That track has a label already. If this hit is not meant, mark it wrong.");
    }
    await this.correct(draft);
  }

  async correct(draft) {
    const answer = draft.answer(this.scene);
    // The later word stands, if this is a tube that was marked wrong as another hit.
    const overruled = sameObject(answer, this.#otherTubes().filter(one => one.rejected));
    if (overruled) await this.labels.remove(overruled, this.#context(), this.#onWait);
    await this.#save(answer);
    this.draft = draft;
    this.preview(this.#previewed === draft ? undefined : this.#previewed);
    const [start, end] = draft.span.map(frame => clock(this.scene.times[frame]));
    const also = overruled ? " It is no longer marked wrong." : "";
    this.say(`Saved as right, from ${start} to ${end}.${also}`, "saved");
  }

  /** Store a verdict, and go on to the next hit that has none. */
  async judge(verdict) {
    const { hit, hits, labels } = this;
    if (verdictOf(labels.about(hit)) !== verdict) {
      const tube = { ...this.draft.answer(this.scene), rejected: verdict === "wrong" || undefined };
      await this.#save(verdict === "absent" ? { absent: true } : tube);
    }
    const place = hits.indexOf(hit);
    const next = [...hits.slice(place), ...hits.slice(0, place)].find(one => !labels.about(one));
    const saved = `Saved for ${hit.video}: ${VERDICTS[verdict].toLowerCase()}.`;
    this.say(next ? saved : `${saved} Every hit in the list has a verdict now.`, "saved");
    await (next ? this.#go(next) : this.#draw());
  }

  async remove() {
    const label = this.labels.about(this.hit);
    if (!label) return;
    await this.labels.remove(label, this.#context(), this.#onWait);
    this.say("The label is removed.", "saved");
    await this.#load();
  }

  async undo() {
    if (!this.labels.history.length) return this.say("There is nothing to undo.");
    const { hit, scene, draft } = await this.labels.undo(this.#onWait);
    this.say(`Undone for ${hit.video}.`, "saved");
    // The change may be from an earlier search, whose hits were other objects.
    if (scene !== this.scene) return this.#go(this.hits.find(one => one.id === hit.id) ?? hit);
    this.draft = draft;
    this.preview();
  }

  #onWait = reason => this.say(`Not saved yet, and trying again. ${reason}`, "waiting");

  /** The stored tubes of this video, right or wrong, without the open hit's own. */
  #otherTubes() {
    const own = this.labels.about(this.hit);
    return this.labels.inVideo(this.hit.video).filter(one => one !== own && one.boxes);
  }

  #context() {
    return { hit: this.hit, scene: this.scene, draft: this.draft };
  }

  #save(answer) {
    const old = this.labels.about(this.hit);
    return this.labels.save(this.hit, old, answer, this.#context(), this.#onWait);
  }

  async #go(hit) {
    this.hit = hit;
    $("#viewer-sentence").textContent = hit.sentence;
    $("#viewer-facts").textContent = `${hit.video} · score ${hit.score.toFixed(2)} · ${hit.model}`;
    $("#viewer-place").textContent = `${this.hits.indexOf(hit) + 1} of ${this.hits.length}`;
    await this.#load();
  }

  /** The open hit, as its label corrects it if it has one. */
  async #load() {
    this.scene?.player.stop();
    this.scene = this.#previewed = undefined;
    dialog.dataset.state = "loading";
    $("#stage-text").textContent = "Loading…";
    const { hit } = this, { video, sentence } = hit, label = this.labels.about(hit);
    const record = label?.boxes ? label : hit, span = spanOf(label?.end_frame ? label : hit);
    try {
      const facts = await api("video", { query: { video } });
      const view = widened(span, facts.times, VIEW_SECONDS);
      const query = { video, sentence, start: view[0], end: view[1] };
      const tracks = await api("video/tracks", { query });
      const isBeside = track => track.span[0] < span[1] && span[0] < track.span[1];
      for (const track of tracks) track.isUnlikely = track.score < UNLIKELY_SHARE * tracks[0].score;
      tracks.sort((one, other) => isBeside(other) - isBeside(one));
      const onFault = error => this.say(error.message, "fault");
      const player = new Player($("canvas"), video, facts.times, () => this.#drawFrame(), onFault);
      // Most formats are decoded from their start, so the earliest frames are asked for first.
      await player.fetch(widened(span, facts.times, LEAD_SECONDS)[0]);
      await player.seek(matchMedia("(prefers-reduced-motion)").matches ? middle(span) : span[0]);
      if (player.frame === undefined) throw new Error($("#message").textContent);
      this.draft = Draft.of(record, trackOf(record, tracks), span);
      this.scene = { ...facts, view, tracks, player };
    } catch (error) {
      dialog.dataset.state = "failed";
      $("#stage-text").textContent = error.message;
      return;
    }
    dialog.dataset.state = "ready";
    $("#stage-text").textContent = "";
    $("#screen").style.setProperty("--aspect", $("canvas").width / $("canvas").height);
    if (dialog.open && !matchMedia("(prefers-reduced-motion)").matches) this.play();
    this.#draw();
  }

  #draw() {
    if (!this.scene) return;
    const verdict = verdictOf(this.labels.about(this.hit));
    dialog.dataset.verdict = $("#verdict").dataset.verdict = verdict;
    $("#verdict").textContent = VERDICTS[verdict] ?? "";
    $("#remove").ariaDisabled = !verdict;
    $("#undo").ariaDisabled = !this.labels.history.length;
    drawTimeline(this.scene, this.shown);
    this.#drawFrame();
  }

  #drawFrame() {
    if (!this.scene) return;
    const { player } = this.scene;
    drawBoxes(this.scene, this.shown, player.frame);
    drawPlayhead(this.scene, player.frame);
    setText($("#play"), player.isPlaying ? "Pause" : "Play");
  }
}
