export { workingCopyDiff } from "./diff.ts";
export { softwareEngineer } from "./engineer.ts";
export { discardChanges, keepChanges } from "./keep.ts";
export { type Workspace, type WorkspaceOptions, workspace } from "./workspace.ts";
