import { createContext } from "preact";
import type { ServerInfo } from "../../src/doors/http/shapes.ts";

export const Info = createContext<ServerInfo>({});
