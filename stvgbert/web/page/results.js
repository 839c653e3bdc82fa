// Searching, and the list of hits.

import { $, address, api, clock, counted, setText } from "./common.js";
import { Labels, VERDICTS, verdictOf } from "./labels.js";
import { loadPicture } from "./pictures.js";
import { middle, recordBox, spanOf } from "./tubes.js";

const FIRST_TOP = 24, MAX_TOP = 500;
const MISSES_AT_ONCE = 12;

/** A score is the probability that the hit is right, so the model is least sure at one half. */
const doubt = hit => -Math.abs(hit.score - 0.5);

/** Cards that stay are left in place, since taking them all out makes the page scroll. */
function arrange(list, cards) {
  for (const card of [...list.children]) if (!cards.includes(card)) card.remove();
  for (const [place, card] of cards.entries()) {
    if (list.children[place] !== card) list.insertBefore(card, list.children[place] ?? null);
  }
}

export function showState(title, text = "", kind = "") {
  $("#state").hidden = !title;
  $("#state").dataset.kind = kind;
  setText($("#state h2"), title);
  setText($("#state p"), text);
}

export class Results {
  #cards = new Map();
  /** By sentence, so that a change can still be undone after other searches. */
  #labels = new Map();
  #turn = 0;
  /** The hits that are listed, in their order. */
  listed = [];

  /** `server` gives the last known health. */
  constructor(viewer, server) {
    Object.assign(this, { viewer, server });
    $("#order").onchange = () => this.#draw();
    $("#review").onclick = () => this.review();
    $("#refresh").onclick = () => this.again();
    $("#more").onclick = () => this.#more();
  }

  async search(sentence, top = FIRST_TOP, misses = 0) {
    const turn = ++this.#turn, isCurrent = () => turn === this.#turn;
    const isNew = sentence !== this.found?.sentence;
    if (isNew) this.#clear();
    const slow = setTimeout(() => {
      const why = "The first search waits for the models to load, and once for their download.";
      if (isCurrent() && isNew && !this.isWaiting) showState("Searching…", why, "busy");
    }, 2000);
    if (isNew) showState("Searching…", "", "busy");
    this.isSearching = true;
    const onWait = reason => {
      if (isCurrent()) showState("Waiting to search…", reason.split(". ")[0] + ".", "busy");
      return (this.isWaiting = isCurrent());
    };
    try {
      let revision, waiting;
      const onHeaders = headers => {
        [revision, waiting] = [headers.get("Videos-Revision"), Number(headers.get("Videos-Waiting"))];
      };
      const hits = await api("search", { query: { sentence, top, min_score: 0 }, onWait, onHeaders });
      const labels = await this.#labelsOf(sentence).reload();
      const { model } = await this.server.poll();
      if (!isCurrent()) return;
      // A review leaves the least sure first, which would show another search at its worst.
      if (isNew || model.search !== this.found.search) $("#order").value = "score";
      this.found = { sentence, top, misses, hits, labels, revision, waiting, ...model };
      this.#cards = new Map();
      $("#hits").dataset.model = model.search;
      this.#draw();
    } catch (error) {
      if (!isCurrent()) return;
      this.#clear();
      showState("The search failed", error.message, "fault");
    } finally {
      clearTimeout(slow);
      if (isCurrent()) this.isSearching = this.isWaiting = false;
    }
  }

  again() {
    const { sentence, top, misses } = this.found;
    return this.search(sentence, top, misses);
  }

  /** Keep up with the server, but never change the list under someone who is working on it. */
  follow({ model, index }) {
    if (!this.found || this.isSearching || $("#viewer").open) return;
    const isStale = index.revision !== this.found.revision;
    $("#refresh").hidden = !isStale;
    if (model.search !== this.found.search || (isStale && !this.listed.length)) this.again();
  }

  review() {
    $("#order").value = "doubt";
    this.#draw();
    const hit = this.listed.find(one => !this.found.labels.about(one));
    if (hit) this.viewer.open(this.listed, hit, this.found.labels);
  }

  /** Coming back from the open hit, whose label may now cover others as well. */
  resume(hit) {
    if (this.found) this.#draw(hit);
    this.focus(hit);
  }

  focus(hit) {
    $("button", this.#cards.get(hit) ?? $("#search")).focus();
  }

  #labelsOf(sentence) {
    if (!this.#labels.has(sentence)) {
      this.#labels.set(sentence, new Labels(sentence));
      this.#labels.get(sentence).addEventListener("change", () => this.#onLabels());
    }
    return this.#labels.get(sentence);
  }

  #clear() {
    [this.found, this.listed] = [undefined, []];
    $("#hits").replaceChildren();
    $("#summary").hidden = $("#more").hidden = true;
  }

  #matches() {
    return this.found.hits.filter(hit => hit.score >= this.found.min_score);
  }

  #offered() {
    return this.found.hits.slice(0, this.#matches().length + this.found.misses);
  }

  /** Hits that one tube answers would all look like that tube, so only one of them is listed. */
  #distinct(hits, preferred) {
    const tubes = new Map(hits.map(hit => [hit, this.found.labels.about(hit)]));
    const standing = label => [preferred, ...hits].find(hit => tubes.get(hit) === label);
    return hits.filter(hit => !tubes.get(hit)?.boxes || standing(tubes.get(hit)) === hit);
  }

  async #more() {
    const { found } = this, shown = this.listed;
    if (this.#offered().length < found.hits.length) {
      found.misses += MISSES_AT_ONCE;
      this.#draw();
    } else await this.search(found.sentence, Math.min(2 * found.top, MAX_TOP), found.misses);
    const added = this.listed.find(hit => !shown.some(old => old.id === hit.id));
    if (added) this.focus(added);
  }

  #draw(preferred) {
    const { hits, top, misses, sentence, min_score, waiting } = this.found;
    this.listed = this.#distinct(this.#offered(), preferred);
    if ($("#order").value === "doubt") this.listed.sort((one, other) => doubt(other) - doubt(one));
    arrange($("#hits"), this.listed.map(hit => this.#cards.get(hit) ?? this.#card(hit)));
    $("#summary").hidden = !this.listed.length;
    $("#refresh").hidden = true;
    const hasMisses = this.#offered().length < hits.length;
    $("#more").hidden = !hasMisses && (hits.length < top || top === MAX_TOP);
    $("#more").textContent = hasMisses && !misses ? "Show the nearest misses" : "Show more";
    const nearest = hits.length
      ? `The nearest miss scores ${hits[0].score.toFixed(2)}, and a hit needs ${min_score}.`
      : "Nothing in the videos resembles it.";
    const title = `Nothing matches “${sentence}”${waiting ? " so far" : ""}`;
    const rest = waiting ? " The search goes on as more videos are indexed." : "";
    showState(this.listed.length ? "" : title, nearest + rest, "nothing");
    this.#drawVerdicts();
  }

  #card(hit) {
    const card = $("#card").content.firstElementChild.cloneNode(true);
    $(".name", card).textContent = $("button", card).title = hit.video;
    $(".score", card).textContent = hit.score.toFixed(2);
    $("button", card).onclick = () => this.viewer.open(this.listed, hit, this.found.labels);
    this.#cards.set(hit, card);
    return card;
  }

  #onLabels() {
    if (this.found) this.#drawVerdicts();
    this.server.countLabels();
  }

  #drawVerdicts() {
    const { labels, top, min_score } = this.found;
    for (const hit of this.listed) {
      const card = this.#cards.get(hit), label = labels.about(hit), verdict = verdictOf(label);
      // A hit that was corrected is shown as its label has it.
      const shown = label?.boxes && label.start_seconds !== undefined ? label : hit;
      const frame = middle(spanOf(shown)), isMiss = hit.score < min_score;
      const source = address("video/thumbnail", { video: hit.video, frame, box: recordBox(shown, frame) });
      loadPicture($("img", card), source);
      $(".when", card).textContent = `${clock(shown.start_seconds)} to ${clock(shown.end_seconds)}`;
      $(".badge", card).textContent = VERDICTS[verdict] ?? (isMiss ? "Near miss" : "");
      $(".badge", card).dataset.verdict = card.dataset.verdict = verdict;
    }
    const misses = this.listed.filter(hit => hit.score < min_score).length;
    const matches = this.listed.length - misses;
    const reviewed = this.listed.filter(hit => labels.about(hit)).length;
    const all = `${this.#matches().length === top ? "The best " : ""}${counted(matches, "hit")}`;
    const parts = [matches ? all : "No hit", misses && `${misses} near miss${misses > 1 ? "es" : ""}`];
    setText($("#summary-text"), [...parts, reviewed && `${reviewed} reviewed`].filter(Boolean).join(", "));
    $("#review").disabled = reviewed === this.listed.length;
  }
}
