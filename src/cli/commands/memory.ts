import { randomBytes } from "node:crypto";
import { type Command, Option } from "commander";
import type { Memory, MemoryStore } from "../../core/contracts/journal.ts";
import { ThoughtloopError } from "../../core/errors.ts";
import { formatAge } from "../../text/format.ts";
import { withJournal } from "../journal.ts";
import { table } from "../layout.ts";
import { DEFAULT_USER, type JournalFlags, journalOptions, notEmpty, wholeNumber, wrongCall } from "../options.ts";
import { hideSecrets, oneLine, painter, print, printJson, tell } from "../terminal.ts";

interface MemoryFlags extends JournalFlags {
  user: string;
}

const kindOption = (description: string) =>
  new Option("--kind <kind>", description).choices(["preference", "conclusion"]);

export function define(command: Command): void {
  command.description("List, add, correct or delete what `run --memory` recalls");
  const verb = (name: string, description: string, isDefault = false) =>
    journalOptions(
      command
        .command(name, { isDefault })
        .description(description)
        .option("--user <name>", "the user whose memory this is", notEmpty, DEFAULT_USER),
    );

  verb("list", "List memories, newest first", true)
    .addOption(kindOption("only this kind").conflicts("search"))
    .option("--search <words>", "only memories that contain one of these words, best match first")
    .option("-n, --limit <n>", "how many to list", wholeNumber(1), 50)
    .action(list);
  verb("add", "Add a memory")
    .argument("<text>", "what to remember")
    .addOption(kindOption("its kind").default("preference"))
    .action((text: string, flags: MemoryFlags & Pick<Memory, "kind">) =>
      change(flags, "Added", (store) =>
        put(store, { id: randomBytes(6).toString("hex"), user: flags.user, kind: flags.kind }, text),
      ),
    );
  verb("correct", "Replace a memory's text")
    .argument("<id>", "the memory's id, or a unique prefix of it")
    .argument("<text>", "what to remember instead")
    .action((id: string, text: string, flags: MemoryFlags) =>
      change(flags, "Corrected", async (store) => put(store, await find(store, flags.user, id), text)),
    );
  verb("delete", "Delete a memory")
    .argument("<id>", "the memory's id, or a unique prefix of it")
    .action((id: string, flags: MemoryFlags) =>
      change(flags, "Deleted", async (store) => {
        const memory = await find(store, flags.user, id);
        await store.delete(flags.user, memory.id);
        return memory;
      }),
    );
}

function list(flags: MemoryFlags & { kind?: Memory["kind"]; search?: string; limit: number }): Promise<void> {
  return withJournal(flags, async ({ memories }) => {
    const { user, kind, search, limit } = flags;
    const found = await (search === undefined
      ? memories.list(user, { kind, limit })
      : memories.search(user, search, limit));
    if (flags.json) return printJson(found);
    if (found.length === 0) return tell(`No memories found for the user "${oneLine(user)}".`);
    const heads = ["ID", "KIND", "SAVED", "FROM RUN", "TEXT"].map((head) => painter(process.stdout)("dim", head));
    const rows = found.map((one) => [one.id, one.kind, formatAge(one.at), one.runId ?? "-", one.text].map(oneLine));
    print(table([heads, ...rows]).join("\n"));
  });
}

function change(flags: MemoryFlags, done: string, work: (store: MemoryStore) => Promise<Memory>): Promise<void> {
  return withJournal(flags, async ({ memories }) => {
    const memory = await work(memories);
    if (flags.json) printJson(memory);
    tell(`${done} memory ${oneLine(memory.id)}: ${oneLine(memory.text)}`);
  });
}

async function put(store: MemoryStore, rest: Omit<Memory, "text" | "at">, text: string): Promise<Memory> {
  if (!text.trim()) throw wrongCall("The memory is empty. Give its text.");
  const memory = { ...rest, text: hideSecrets(text.trim()), at: Date.now() };
  await store.put(memory);
  return memory;
}

async function find(store: MemoryStore, user: string, prefix: string): Promise<Memory> {
  const exact = await store.get(user, prefix);
  if (exact) return exact;
  const all = prefix ? await store.list(user, { limit: Number.MAX_SAFE_INTEGER }) : [];
  const [first, second] = all.filter(({ id }) => id.startsWith(prefix));
  if (first && !second) return first;
  if (first) throw new ThoughtloopError("ambiguous-id", `Several memories start with ${prefix}. Give more of the id.`);
  throw new ThoughtloopError(
    "memory-not-found",
    `The user "${user}" has no memory ${prefix}. \`thoughtloop memory list\` shows them.`,
  );
}
