import type { Journal } from "../../core/contracts/journal.ts";
import { apply, findState } from "../../core/record/fold.ts";
import type { State } from "../../core/record/state.ts";
import { type Draft, startsTurn, type Turn, type TurnStart, turnOf } from "./turns.ts";

/** Reads a run and its children from the journal as they grow, and presents them as turns. */
export class Reader {
  readonly journal: Journal;
  readonly state: State;
  readonly #children = new Map<string, State>();
  readonly #blobs = new Map<string, string | undefined>();

  constructor(journal: Journal, state: State) {
    this.journal = journal;
    this.state = state;
  }

  get turnStarts(): TurnStart[] {
    return this.state.events.filter(startsTurn);
  }

  get lastTurnStart(): TurnStart {
    return this.state.events.findLast(startsTurn) ?? this.state.start;
  }

  /** Reads new events. Children that began before the turn `since` are skipped. */
  refresh(since: TurnStart = this.state.start): Promise<void> {
    return this.#catchUp(this.state, since.seq);
  }

  turn(turnStart: TurnStart, draft?: Draft): Turn {
    return turnOf(this.state, turnStart, this.#children, draft);
  }

  async blob(hash: string): Promise<string | undefined> {
    if (!this.#blobs.has(hash)) this.#blobs.set(hash, await this.journal.blob(hash));
    return this.#blobs.get(hash);
  }

  async #catchUp(state: State, afterSeq: number): Promise<void> {
    for (const event of await this.journal.read(state.id, state.events.length)) apply(state, event);
    for (const event of state.events.slice(afterSeq)) {
      if (event.type !== "child") continue;
      const known = this.#children.get(event.childId);
      if (known?.ending?.status === "done") continue;
      const child = known ?? (await findState(this.journal, event.childId));
      // Users choose ids too, so a run with a child's id may be unrelated.
      if (child?.start.parent?.key !== event.key) continue;
      this.#children.set(child.id, child);
      await this.#catchUp(child, 0);
    }
  }
}
