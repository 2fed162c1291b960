import { createContext } from "preact";
import type { ServerInfo } from "../../src/server/shapes.ts";

export const Info = createContext<ServerInfo>({});
