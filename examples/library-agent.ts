// The agent that `npm start` shows: the desk of a made-up library. A task takes several calls, each needing the one before.
// Run: npm start -- "Which books does Tomas Vik have?" --agent examples/library-agent.ts
import { tool } from "thoughtloop";

const members = [
  { member_id: "M-208", name: "Noor Haddad" },
  { member_id: "M-517", name: "Tomas Vik" },
];
const loans = [
  { loan_id: "L-3041", member_id: "M-208", title: "Middlemarch", state: "on time" },
  { loan_id: "L-3077", member_id: "M-208", title: "Moby-Dick", state: "overdue" },
  { loan_id: "L-3102", member_id: "M-517", title: "Dubliners", state: "overdue" },
];

const only = (field: string) => ({ type: "object", properties: { [field]: { type: "string" } }, required: [field] });

const find_member = tool<{ name: string }>({
  description: "Find a member by name.",
  input: only("name"),
  risk: "read",
  run: ({ name }) => members.find((member) => member.name === name) ?? "No member has that name.",
});

const list_loans = tool<{ member_id: string }>({
  description: "List the loans of a member.",
  input: only("member_id"),
  risk: "read",
  run: ({ member_id }) => loans.filter((loan) => loan.member_id === member_id),
});

const renew_loan = tool<{ loan_id: string }>({
  description: "Renew a loan for three weeks.",
  input: only("loan_id"),
  risk: "reversible",
  run({ loan_id }) {
    const loan = loans.find((one) => one.loan_id === loan_id);
    if (!loan) throw new Error("There is no such loan.");
    loan.state = "on time";
    return `${loan.title} is renewed.`;
  },
});

export default { name: "library", tools: { find_member, list_loans, renew_loan } };
