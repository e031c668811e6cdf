// Requests to the engine.

export async function ask(kind, body = {}, signal) {
  let response;
  try {
    response = await fetch("api", { method: "POST", body: JSON.stringify({ [kind]: body }), signal });
  } catch (error) {
    throw signal?.aborted ? error : new Error("The lab does not answer. Is mrsim lab still running?");
  }
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.message), { place: answer.place });
  return answer;
}

/** Runs one piece of work at a time. A new one aborts the last, which also ends it on the server. */
export class Latest {
  #controller;

  async run(work, fail) {
    this.cancel();
    const { signal } = (this.#controller = new AbortController());
    try {
      await work(signal);
    } catch (error) {
      if (!signal.aborted) fail(error);
    }
  }

  cancel() {
    this.#controller?.abort();
  }
}

/** The replications to ask for in turn: a few for a quick look, and at last all. */
export function rounds(total) {
  const counts = [Math.min(total, 2), Math.ceil(total / 8), Math.ceil(total / 3), total];
  return counts.filter((count, index) => counts.slice(0, index).every((earlier) => earlier < count));
}

export const progress = (done, total) => (done < total ? `Sharpening: ${done} of ${total} runs` : `${total} runs`);
