// An agent file for the command line. Its tool is irreversible, so each call waits for your approval.
// Run: npm start -- "Save a note: buy oat milk" --agent examples/notes-agent.ts
import { appendFile } from "node:fs/promises";
import { tool } from "thoughtloop";

const save_note = tool<{ text: string }>({
  description: "Add a line to notes.txt.",
  input: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
  risk: "irreversible",
  async run({ text }) {
    await appendFile("notes.txt", `${text}\n`);
    return "Saved.";
  },
});

// These are options for createAgent. With no model among them, the command line chooses one.
export default {
  name: "notes",
  tools: { save_note },
  examples: [
    {
      task: "Save a note: water the ferns",
      steps: [
        { thought: "I will save it.", tool: "save_note", input: { text: "water the ferns" }, observation: "Saved." },
      ],
      thought: "It is saved.",
      answer: "Saved.",
    },
  ],
};
