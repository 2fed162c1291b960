// The desk of a made-up bicycle hire, for tasks.jsonl beside this file.
// Run: thoughtloop eval examples/errands/tasks.jsonl --agent examples/errands/agent.ts --repeat 3
import { type JsonSchema, tool } from "thoughtloop";
import { calculate } from "thoughtloop/tools";

const RIDERS = [
  { rider: "R-204", name: "Imke Sorrel", station: "Canal Gate" },
  { rider: "R-517", name: "Tomas Quill", station: "Observatory" },
  { rider: "R-863", name: "Noor Fennick", station: "Old Mill" },
];
const BOOKINGS = [
  { booking: "B-3108", rider: "R-204", state: "reserved", paid: 18 },
  { booking: "B-4471", rider: "R-204", state: "returned", paid: 47 },
  { booking: "B-5926", rider: "R-204", state: "reserved", paid: 26 },
  { booking: "B-6350", rider: "R-517", state: "riding", paid: 64 },
  { booking: "B-7742", rider: "R-517", state: "reserved", paid: 33 },
  { booking: "B-8019", rider: "R-863", state: "returned", paid: 72 },
];
const BICYCLES = { "Canal Gate": 14, Observatory: 3, "Old Mill": 9 };

const openDesk = () => ({ bookings: structuredClone(BOOKINGS), bicycles: new Map(Object.entries(BICYCLES)) });
/** Tasks and their tries run side by side, so each run changes a desk of its own. */
const desks = new Map<string, ReturnType<typeof openDesk>>();

function deskOf(runId: string) {
  const desk = desks.get(runId) ?? openDesk();
  desks.set(runId, desk);
  return desk;
}

function bookingOf(runId: string, id: string) {
  const found = deskOf(runId).bookings.find(({ booking }) => booking === id);
  if (!found) throw new Error(`There is no booking ${id}.`);
  return found;
}

function fields(types: Record<string, string>): JsonSchema {
  const properties = Object.fromEntries(Object.entries(types).map(([name, type]) => [name, { type }]));
  return { type: "object", properties, required: Object.keys(types) };
}

const find_rider = tool<{ name_or_id: string }>({
  description: "Find a rider by full name or id, with their home station.",
  input: fields({ name_or_id: "string" }),
  risk: "read",
  run: ({ name_or_id }) => RIDERS.find(({ name, rider }) => [name, rider].includes(name_or_id)) ?? "No such rider.",
});

const list_bookings = tool<{ rider: string }>({
  description: "List the bookings of the rider with this id.",
  input: fields({ rider: "string" }),
  risk: "read",
  run: ({ rider }, { runId }) => deskOf(runId).bookings.filter((booking) => booking.rider === rider),
});

const get_booking = tool<{ booking: string }>({
  description: "Get a booking: its rider, its state, and the euros paid.",
  input: fields({ booking: "string" }),
  risk: "read",
  run: ({ booking }, { runId }) => bookingOf(runId, booking),
});

const count_bicycles = tool({
  description: "Count the bicycles at each station.",
  input: fields({}),
  risk: "read",
  run: (_, { runId }) => Object.fromEntries(deskOf(runId).bicycles),
});

const cancel_booking = tool<{ booking: string }>({
  description: "Cancel a booking.",
  input: fields({ booking: "string" }),
  risk: "reversible",
  run: ({ booking }, { runId }) => Object.assign(bookingOf(runId, booking), { state: "cancelled" }),
});

const send_bicycles = tool<{ station: string; count: number }>({
  description: "Send bicycles from the depot to a station.",
  input: fields({ station: "string", count: "integer" }),
  risk: "reversible",
  run({ station, count }, { runId }) {
    const { bicycles } = deskOf(runId);
    const there = bicycles.get(station);
    if (there === undefined) throw new Error(`There is no station ${station}.`);
    bicycles.set(station, there + count);
    return `${station} now has ${there + count}.`;
  },
});

const pay_back = tool<{ booking: string; euros: number }>({
  description: "Pay money back to the rider of a booking.",
  input: fields({ booking: "string", euros: "number" }),
  risk: "irreversible",
  run({ booking, euros }, { runId }) {
    bookingOf(runId, booking).paid -= euros;
    return `Paid back ${euros} euros.`;
  },
});

export default {
  name: "desk",
  tools: { find_rider, list_bookings, get_booking, count_bicycles, cancel_booking, send_bicycles, pay_back, calculate },
  limits: { steps: 8 },
};
