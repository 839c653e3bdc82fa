// The stored labels of the sentence that was searched for, and the changes that can be undone.

import { api } from "./common.js";
import { sameObject, shared, spanOf } from "./tubes.js";

export const VERDICTS = { right: "Right", wrong: "Wrong", absent: "Not in this video" };

export const verdictOf = label =>
  !label ? "" : label.absent ? "absent" : label.rejected ? "wrong" : "right";

const plainPath = path => path.replace(/^(\.\/)+/, "");

export class Labels extends EventTarget {
  all = [];
  history = [];

  constructor(sentence) {
    super();
    this.sentence = sentence;
  }

  async reload() {
    this.all = await api("labels", { query: { sentence: this.sentence } });
    this.dispatchEvent(new Event("change"));
    return this;
  }

  inVideo(video) {
    return this.all.filter(label => plainPath(label.video) === video);
  }

  /** What a person has said of a hit. A new model's hits have new ids, so overlap counts too. */
  about(hit) {
    const own = this.inVideo(hit.video);
    const denies = label => {
      const [start, end] = shared(spanOf(hit), label.segment ?? spanOf(hit));
      return label.absent && start < end;
    };
    return own.find(label => label.id === hit.id) ?? sameObject(hit, own) ?? own.find(denies);
  }

  /** Store `answer` for a hit, in place of `old`. Undo gives back `context`. */
  save(hit, old, answer, context, onWait) {
    const { id, revision, segment, sentence } = old ?? hit;
    const origin = answer.absent ? {} : { score: hit.score, model: hit.model };
    const body = { id, revision, segment, sentence, video: hit.video, ...origin, ...answer };
    return this.#change(id, api("labels", { body, onWait }), context);
  }

  remove({ id, revision }, context, onWait) {
    const request = { method: "DELETE", query: { revision }, onWait };
    return this.#change(id, api(`labels/${encodeURIComponent(id)}`, request), context);
  }

  async undo(onWait) {
    const last = this.history.at(-1);
    try {
      await this.#change(last.id, api(`changes/${last.change}/undo`, { method: "POST", onWait }));
    } catch (error) {
      // A refused undo would otherwise stand in the way of all the earlier ones.
      if (error.status === 409) this.history.pop();
      throw error;
    }
    return this.history.pop().context;
  }

  async #change(id, request, context) {
    // The server may ask us to wait, and the verdict would be lost with the page.
    const warn = event => event.preventDefault();
    addEventListener("beforeunload", warn);
    const { label, change } = await request
      .catch(error => Promise.reject(Object.assign(error, { message: `Not saved. ${error.message}` })))
      .finally(() => removeEventListener("beforeunload", warn));
    this.all = [...this.all.filter(other => other.id !== id), ...(label ? [label] : [])];
    if (context) this.history.push({ id, change, context });
    this.dispatchEvent(new Event("change"));
  }
}
