// The server's state, as the top of the page shows it: the model, indexing and retraining.

import { $, api, counted, element, setText } from "./common.js";

export class Server {
  #notices = new Map();
  #retrainClicked = false;

  constructor() {
    $("#retrain").onclick = () => this.#retrain();
  }

  get isBusy() {
    return this.health?.index.state !== "current" || this.health.retrain.state === "running";
  }

  async poll() {
    try {
      this.health = await api("health");
    } catch (error) {
      if (error.status !== 401) this.#notice("connection", error.message, "fault");
      throw error;
    }
    this.#notice("connection", "");
    this.#draw(this.health);
    return this.health;
  }

  async countLabels() {
    const counts = await api("label-counts").catch(() => null);
    if (!counts) return;
    const { count, videos, rejected, missing, unreadable } = counts;
    const text = count ? `${counted(count, "label")} in ${counted(videos, "video")}` : "No labels yet";
    setText($("#label-count"), rejected ? `${text}, ${rejected} marked wrong` : text);
    const gone = `Labels name videos that are not in the folder: ${missing.join(", ")}. They can stop ` +
      "retraining. Put the videos back, or in annotations.jsonl give their new names or delete their lines.";
    this.#notice("missing", missing.length ? gone : "");
    const warning = `annotations.jsonl has ${counted(unreadable, "line")} that cannot be read. ` +
      "Nothing here changes such a line, and `stvgbert validate` names it.";
    this.#notice("lines", unreadable ? warning : "");
  }

  async #retrain() {
    if (this.health.retrain.state === "running") return;
    this.#retrainClicked = true;
    // The next poll shows a refusal's reason.
    await api("retrain", { method: "POST" }).catch(() => {});
    await this.poll().catch(() => {});
  }

  #draw({ folder, model, index, retrain, problems }) {
    document.title = `${folder} · stvgbert`;
    setText($("#folder"), folder);
    setText($("#model"), `Model: ${model.name}`);
    setText($("#video-count"), counted(index.ready + index.waiting, "video"));
    const network = `${model.name} is a network, which cannot search, so ${model.search} finds the hits. ` +
      "The network answers only the API's requests to ground.";
    this.#notice("network", model.name === model.search ? "" : network);
    this.#notice("problems", problems.join("\n"), "fault");
    this.#drawIndex(index);
    this.#drawRetraining(retrain, model);
  }

  #drawIndex({ state, ready, waiting, activity, skipped, reasons }) {
    $("#indexing").hidden = state === "current";
    const done = `Indexing: ${ready} of ${counted(ready + waiting, "video")} can be searched. ${activity}`;
    setText($("#indexing-text"), state === "scanning" ? "Looking for videos" : done);
    if (ready) Object.assign($("#indexing-bar"), { max: ready + waiting, value: ready });
    else $("#indexing-bar").removeAttribute("value");
    $("#skipped").hidden = !skipped;
    setText($("#skipped summary"), `${counted(skipped, "video")} skipped`);
    if ($("#skipped ul").textContent !== reasons.join("")) {
      $("#skipped ul").replaceChildren(...reasons.map(reason => element("li", "", reason)));
    }
  }

  #drawRetraining({ state, message }, { pinned }) {
    $("#retrain").hidden = false;
    $("#retrain").ariaDisabled = state === "running";
    setText($("#retrain"), state === "running" ? "Retraining…" : "Retrain");
    const isPromoted = message.startsWith("Promoted");
    const unused = isPromoted && pinned ? " To use it here, start the server without --model." : "";
    const [text, kind] = {
      idle: [""],
      unavailable: [this.#retrainClicked ? message : ""],
      running: [`Retraining${message && `: the ${message} stage`}. You can go on searching.`, "busy"],
      finished: [message + unused, isPromoted ? "good" : ""],
      failed: [`Retraining failed. ${message}`, "fault"],
    }[state];
    this.#notice("retraining", text, kind);
  }

  /** Each subject has one notice at most, and an empty text takes it away. */
  #notice(subject, text, kind = "") {
    if (!this.#notices.has(subject)) {
      this.#notices.set(subject, $("#notices").appendChild(element("p")));
    }
    const notice = this.#notices.get(subject);
    Object.assign(notice, { className: `notice ${kind}`, hidden: !text });
    if (notice.source === text) return;
    notice.source = text;
    // Messages put commands between backticks.
    const parts = text.split(/`(stvgbert [^`]*|dvc [^`]*)`/);
    notice.replaceChildren(...parts.map((part, n) => (n % 2 ? element("code", "", part) : part)));
  }
}
