import { ModelError } from "../../core/errors.ts";

/** What an error message needs to know of the server. */
export interface Server {
  /** The provider's name, as in the spec. */
  name: string;
  id: string;
  address: string;
  keyVariable?: string | undefined;
  secrets: readonly string[];
}

/** A server's error, from any of the shapes in which they come. */
export interface ErrorDetails {
  /** For an error inside a 200, the status that it stands for. */
  status: number;
  /** Its message. */
  said: string;
  /** The message with every code, type and parameter name, to match against. */
  fullText: string;
  error: Record<string, unknown>;
}

/** An error that the server reported, with a bad status or inside a good response. */
export class ServerFault extends Error {
  readonly body: unknown;

  constructor(body: unknown) {
    super("The server reported an error.");
    this.body = body;
  }
}

/** A part of a request that can be left out or simplified. */
export type RequestPart = "images" | "files" | "schemas";

/** A server's error after it has been classified. */
export class RejectedRequest extends ModelError {
  /** The server's own words, without secrets. */
  said = "";
  /** The parts of the request that may have caused it. */
  suspectParts: RequestPart[] = [];
}
